import type { Report } from '../report.js';

export interface TlsProfile {
  type?: string;
  old?: object;
  modern?: object;
  custom?: { ciphers?: string[]; minTLSVersion?: string };
}

const MODERN = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256'];
const INTERMEDIATE = [
  ...MODERN,
  'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256',
  'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256',
  'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384',
  'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384',
  'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256',
  'TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256',
];
const OLD = [
  ...INTERMEDIATE,
  'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256',
  'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256',
  'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA',
  'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA',
  'TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA',
  'TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA',
  'TLS_RSA_WITH_AES_128_GCM_SHA256',
  'TLS_RSA_WITH_AES_256_GCM_SHA384',
  'TLS_RSA_WITH_AES_128_CBC_SHA256',
  'TLS_RSA_WITH_AES_128_CBC_SHA',
  'TLS_RSA_WITH_AES_256_CBC_SHA',
  'TLS_RSA_WITH_3DES_EDE_CBC_SHA',
];

/** A custom profile names ciphers as OpenSSL does, and the kubelet as IANA does. */
const IANA_NAMES = new Map([
  ...MODERN.map((name): [string, string] => [name, name]),
  ['AES128-GCM-SHA256', 'TLS_RSA_WITH_AES_128_GCM_SHA256'],
  ['AES128-SHA', 'TLS_RSA_WITH_AES_128_CBC_SHA'],
  ['AES128-SHA256', 'TLS_RSA_WITH_AES_128_CBC_SHA256'],
  ['AES256-GCM-SHA384', 'TLS_RSA_WITH_AES_256_GCM_SHA384'],
  ['AES256-SHA', 'TLS_RSA_WITH_AES_256_CBC_SHA'],
  ['DES-CBC3-SHA', 'TLS_RSA_WITH_3DES_EDE_CBC_SHA'],
  ['ECDHE-ECDSA-AES128-GCM-SHA256', 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256'],
  ['ECDHE-ECDSA-AES128-SHA', 'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA'],
  ['ECDHE-ECDSA-AES128-SHA256', 'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256'],
  ['ECDHE-ECDSA-AES256-GCM-SHA384', 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384'],
  ['ECDHE-ECDSA-AES256-SHA', 'TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA'],
  ['ECDHE-ECDSA-CHACHA20-POLY1305', 'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256'],
  ['ECDHE-RSA-AES128-GCM-SHA256', 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256'],
  ['ECDHE-RSA-AES128-SHA', 'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA'],
  ['ECDHE-RSA-AES128-SHA256', 'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256'],
  ['ECDHE-RSA-AES256-GCM-SHA384', 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384'],
  ['ECDHE-RSA-AES256-SHA', 'TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA'],
  ['ECDHE-RSA-CHACHA20-POLY1305', 'TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256'],
  ['ECDHE-RSA-DES-CBC3-SHA', 'TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA'],
]);

/** What `kubelet --help` lists for --tls-cipher-suites. */
export const KUBELET_CIPHERS = new Set([
  ...IANA_NAMES.values(),
  ...['ECDHE_ECDSA', 'ECDHE_RSA'].map((exchange) => `TLS_${exchange}_WITH_CHACHA20_POLY1305`),
  ...['ECDHE_ECDSA', 'ECDHE_RSA', 'RSA'].map((exchange) => `TLS_${exchange}_WITH_RC4_128_SHA`),
]);

const PATH = 'spec.tlsSecurityProfile';

function renameCiphers(ciphers: string[], report: Report): string[] {
  return ciphers.flatMap((cipher, index) => {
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
