/** SARIF 2.1.0, from which code hosts and editors show each finding on its line. */
import { isAbsolute, relative, sep } from 'node:path';
import { type Diagnostic, describeDiagnostic } from '../../shared/diagnostic.js';
import { packageVersion } from '../../shared/runtime/package.js';

/** Relative to the working directory, which code hosts take to be the top of the repository. */
function uriOf(file: string): string {
  return (isAbsolute(file) ? relative('.', file) : file).split(sep).map(encodeURIComponent).join('/');
}

/** GitHub refuses a result with no location, so one about no file in particular is put at `fallback`. */
export function sarifOf(diagnostics: Diagnostic[], fallback: string): object {
  const results = diagnostics.map((diagnostic) => {
    const { severity, code, file = fallback, line = 1 } = diagnostic;
    const physicalLocation = { artifactLocation: { uri: uriOf(file) }, region: { startLine: line } };
    // In a message, square brackets mark a link.
    const text = describeDiagnostic(diagnostic).replace(/[\\[\]]/g, '\\$&');
    return { ruleId: code, level: severity, message: { text }, locations: [{ physicalLocation }] };
  });
  const rules = [...new Set(diagnostics.map(({ code }) => code))].map((id) => ({ id }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'mcfg', version: packageVersion(), rules } }, results }],
  };
}
