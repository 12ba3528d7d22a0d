/** Short ways to write configs for tests. */
export const file = (path, text, fields = {}) => ({
  path,
  contents: { source: `data:,${encodeURIComponent(text)}` },
  ...fields,
});

export const service = (wantedBy = 'multi-user.target', more = '') =>
  `[Service]\nExecStart=/bin/true\n\n[Install]\nWantedBy=${wantedBy}\n${more}`;

export function config(
  name,
  { version = '3.4.0', files, directories, links, units, networkd, keys, hash, ...spec } = {},
) {
  const onRoot = (nodes) => (version.startsWith('2') ? nodes?.map((node) => ({ filesystem: 'root', ...node })) : nodes);
  const ignition = {
    ignition: { version },
    storage: { files: onRoot(files), directories: onRoot(directories), links: onRoot(links) },
    systemd: { units },
    networkd: networkd && { units: networkd },
    passwd: (keys || hash) && { users: [{ name: 'core', sshAuthorizedKeys: keys, passwordHash: hash }] },
  };
  const metadata = { name };
  const object = { apiVersion: 'machineconfiguration.openshift.io/v1', kind: 'MachineConfig', metadata };
  return JSON.parse(JSON.stringify({ ...object, spec: { config: ignition, ...spec } }));
}

export const restartPolicy = (path, serviceName) => ({
  nodeDisruptionPolicy: { files: [{ path, actions: [{ type: 'Restart', restart: { serviceName } }] }] },
});

export const withUnits = (...units) => config('units', { units });
