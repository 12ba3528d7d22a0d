/** Lines of sshd_config with which sshd does not start. The keywords are those of sshd_config(5), up to OpenSSH 10. */

const words = (text: string): string[] => text.toLowerCase().split(/\s+/);

const SWITCHES = words(`AllowAgentForwarding ChallengeResponseAuthentication DisableForwarding ExposeAuthInfo
  GSSAPIAuthentication HostbasedAuthentication HostbasedUsesNameFromPacketOnly KbdInteractiveAuthentication
  KerberosAuthentication PasswordAuthentication PermitEmptyPasswords PermitTTY PermitUserRC PubkeyAuthentication
  RefuseConnection StreamLocalBindUnlink X11Forwarding X11UseLocalhost`);
const GLOBAL_SWITCHES = words(`DebianBanner GSSAPICleanupCredentials GSSAPIKeyExchange GSSAPIStrictAcceptorCheck
  GSSAPIStoreCredentialsOnRekey IgnoreUserKnownHosts KerberosOrLocalPasswd KerberosTicketCleanup PrintLastLog PrintMotd
  StrictModes TCPKeepAlive UseDNS UsePAM`);
/** Not allowed in a Match block. */
const GLOBAL = new Set([
  ...GLOBAL_SWITCHES,
  ...words(`AddressFamily Ciphers Compression FingerprintHash GSSAPIKexAlgorithms HostCertificate HostKey HostKeyAgent
  HostKeyAlgorithms KexAlgorithms ListenAddress LoginGraceTime MACs MaxStartups ModuliFile PermitUserEnvironment
  PerSourceMaxStartups PerSourceNetBlockSize PerSourcePenalties PerSourcePenaltyExemptList PidFile Port
  SecurityKeyProvider SshdAuthPath SshdSessionPath SyslogFacility VersionAddendum XAuthLocation`),
]);
const OTHERS =
  words(`AcceptEnv AllowGroups AllowStreamLocalForwarding AllowTcpForwarding AllowUsers AuthenticationMethods
  AuthorizedKeysCommand AuthorizedKeysCommandUser AuthorizedKeysFile AuthorizedPrincipalsCommand
  AuthorizedPrincipalsCommandUser AuthorizedPrincipalsFile Banner CASignatureAlgorithms ChannelTimeout ChrootDirectory
  ClientAliveInterval DenyGroups DenyUsers ForceCommand GatewayPorts HostbasedAcceptedAlgorithms IgnoreRhosts Include
  IPQoS KerberosGetAFSToken LogLevel LogVerbose Match PAMServiceName PermitListen PermitOpen PermitTunnel
  PubkeyAcceptedAlgorithms PubkeyAuthOptions RDomain RekeyLimit RevokedKeys SetEnv StreamLocalBindMask Subsystem
  TrustedUserCAKeys UnusedConnectionTimeout`);
/** Older names, which sshd still takes or skips, and those that only Red Hat's build has. */
const TOLERATED = words(`AFSTokenPassing AuthorizedKeysFile2 CheckMail DSAAuthentication GSSAPICleanupCreds
  GSSAPIDelegateCredentials GSSAPIEnableK5Users GSSAPIIndicators GSSAPIUseSessionCredCache GSSUseSessionCCache
  HostbasedAcceptedKeyTypes HostDSAKey KeepAlive KerberosTGTPassing KerberosUniqueCCache KerberosUseKuserok
  KeyRegenerationInterval PAMAuthenticationViaKbdInt PermitBlacklistedKeys Protocol PubkeyAcceptedKeyTypes
  ReverseMappingCheck RhostsAuthentication RhostsRSAAuthentication RSAAuthentication RSAMinSize ServerKeyBits
  ShowPatchLevel SkeyAuthentication UseLogin UsePrivilegeSeparation VerifyReverseMapping`);

const VALUES = new Map<string, [RegExp, string]>([
  ...[...SWITCHES, ...GLOBAL_SWITCHES].map((name): [string, [RegExp, string]] => [
    name,
    [/^(?:yes|no)$/i, 'yes or no'],
  ]),
  ...words('ClientAliveCountMax MaxAuthTries MaxSessions Port RequiredRSASize X11DisplayOffset').map(
    (name): [string, [RegExp, string]] => [name, [/^\d+$/, 'a number']],
  ),
  [
    'permitrootlogin',
    [
      /^(?:yes|no|prohibit-password|without-password|forced-commands-only)$/i,
      'yes, no, prohibit-password or forced-commands-only',
    ],
  ],
]);
const KEYWORDS = new Set([...VALUES.keys(), ...GLOBAL, ...OTHERS, ...TOLERATED]);

/** Judges the lines of one file, in order. */
export function sshdFault(): (line: string) => string | undefined {
  let inMatch = false;
  return (line) => {
    const [, name = '', rest = ''] = /^([^ \t\r=]*)[ \t]*=?(.*)$/s.exec(line) ?? [];
    const [keyword, value] = [
      name.toLowerCase(),
      rest
        .replace(/[ \t]#.*/s, '')
        .replaceAll('"', '')
        .trim(),
    ];
    if (!KEYWORDS.has(keyword)) return 'has a keyword that sshd does not know';
    if (!rest.trim()) return 'has no value';
    if (keyword === 'match') inMatch = value.toLowerCase() !== 'all';
    if (inMatch && GLOBAL.has(keyword)) return 'is not allowed in a Match block, which lasts until Match all';
    const [pattern, expected] = VALUES.get(keyword) ?? [];
    return pattern?.test(value) === false ? `needs ${expected}` : undefined;
  };
}
