/** The annotation that turns refusals of harmful but possible things back into warnings. */
import type { KubeObject } from './kubernetes.js';
import { GROUP } from './names.js';

/** Codes, separated by commas. */
export const ALLOW_ANNOTATION = `${GROUP}/allow`;

export function allows({ metadata }: KubeObject, code: string): boolean {
  return metadata.annotations?.[ALLOW_ANNOTATION]?.split(/[\s,]+/).includes(code) ?? false;
}

export function withWayToAllow(hint: string | undefined, code: string): string {
  return `${hint ? `${hint}; ` : ''}if it is meant, add the annotation ${ALLOW_ANNOTATION}: ${code}`;
}
