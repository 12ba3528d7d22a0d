import type { KubeObject } from './kubernetes.js';

const PART_OF = 'app.kubernetes.io/part-of';

export const LEASE_NAME = 'machine-config-controller';

/** Selects what the kustomizations install. Upstream's objects have the same names, but not this label. */
export const INSTALLED_SELECTOR = `${PART_OF}=mcfg`;

export const isInstalledByUs = ({ metadata }: KubeObject): boolean => metadata.labels?.[PART_OF] === 'mcfg';
