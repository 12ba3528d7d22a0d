/** What `npm run generate` compiles from manifests/crds and schemas.yaml. */
import type { ErrorObject } from 'ajv';

/** The parts of a CRD's OpenAPI schema that ajv leaves to its caller. */
export interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  required?: string[];
  nullable?: boolean;
  default?: unknown;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-validations'?: { rule: string; message?: string }[];
}

export interface CompiledSchema {
  schema: Schema;
  validate: ((data: unknown) => boolean) & { errors?: ErrorObject[] | null };
  /** False for a schema that has only the fields that mcfg reads. */
  isCrd: boolean;
}

export const METADATA: CompiledSchema;
/** By `apiVersion kind`. */
export const SCHEMAS: Record<string, CompiledSchema | undefined>;
