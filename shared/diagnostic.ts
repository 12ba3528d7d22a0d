/** One problem with the input: the same shape for the CLI, Events and conditions. It never quotes file contents. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  /** Stable and kebab-case, such as `decimal-mode`. */
  code: string;
  message: string;
  hint?: string;
  /** The name of the object at fault. */
  config?: string;
  /** The field, from the top of the object: `spec.config.storage.files[0].mode`. */
  path?: string;
  file?: string;
  line?: number;
}

export function isError(diagnostic: Diagnostic): boolean {
  return diagnostic.severity === 'error';
}

/** One line that names the config and the field. */
export function describeDiagnostic({ config, path, message, hint }: Diagnostic): string {
  const text = [config, path, message].filter(Boolean).join(': ');
  return hint ? `${text} (${hint})` : text;
}
