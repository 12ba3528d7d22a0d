import type { Report } from '../report.js';
import ciphers from './ciphers.json' with { type: 'json' };

export interface TlsProfile {
  type?: string;
  old?: object;
  modern?: object;
  custom?: { ciphers?: string[]; minTLSVersion?: string };
}

const MODERN = ciphers.modern;
const INTERMEDIATE = [...MODERN, ...ciphers.addedByIntermediate];
const OLD = [...INTERMEDIATE, ...ciphers.addedByOld];

/** A custom profile names ciphers as OpenSSL does, and the kubelet as IANA does. */
const IANA_NAMES = new Map(Object.entries(ciphers.ianaByOpenSslName));

/** What `kubelet --help` lists for --tls-cipher-suites. */
export const KUBELET_CIPHERS = new Set([...IANA_NAMES.values(), ...ciphers.onlyInKubelet]);

const PATH = 'spec.tlsSecurityProfile';

function renameCiphers(names: string[], report: Report): string[] {
  return names.flatMap((cipher, index) => {
    const renamed = IANA_NAMES.get(cipher);
    if (renamed) return renamed;
    const meant = [...IANA_NAMES].find(([, iana]) => iana === cipher)?.[0];
    const message = `the cipher ${JSON.stringify(cipher)} is unknown and left out; if none is left, the kubelet uses its defaults`;
    report.warn('unknown-cipher', `${PATH}.custom.ciphers[${index}]`, message, meant && `write ${meant}`);
    return [];
  });
}

/** The two kubelet settings that a profile stands for. */
export function tlsSettings(
  { type, custom, old, modern }: TlsProfile,
  report: Report,
): { tlsMinVersion: string; tlsCipherSuites: string[] } {
  if (type === 'Old') return { tlsMinVersion: 'VersionTLS10', tlsCipherSuites: OLD };
  if (type === 'Modern') return { tlsMinVersion: 'VersionTLS13', tlsCipherSuites: MODERN };
  if (type === 'Custom' && custom) {
    return { tlsMinVersion: custom.minTLSVersion ?? '', tlsCipherSuites: renameCiphers(custom.ciphers ?? [], report) };
  }
  if (type === 'Custom' || (!type && (custom ?? old ?? modern))) {
    const missing = type ? 'custom' : 'type';
    report.warn('tls-profile-ignored', PATH, `with no ${missing}, the profile is Intermediate`, `set ${missing}`);
  }
  return { tlsMinVersion: 'VersionTLS12', tlsCipherSuites: INTERMEDIATE };
}
