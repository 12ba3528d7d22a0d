import { readDisk } from '../read.js';

export const file = (path, text, fields = {}) => ({
  path,
  contents: { source: `data:,${encodeURIComponent(text)}` },
  ...fields,
});

/** A MachineConfig from flat parts. In spec 2, files, directories and links are put on the root filesystem. */
export function machineConfig({
  name = 'test',
  role,
  version = '3.5.0',
  files,
  directories,
  links,
  units,
  users,
  ignition,
  ...spec
} = {}) {
  const placed = (nodes) => nodes?.map((node) => (version.startsWith('2') ? { filesystem: 'root', ...node } : node));
  const config = {
    ignition: { version },
    storage: { files: placed(files), directories: placed(directories), links: placed(links) },
    systemd: { units },
    passwd: { users },
    ...ignition,
  };
  const metadata = { name, labels: role && { 'machineconfiguration.openshift.io/role': role } };
  const object = {
    apiVersion: 'machineconfiguration.openshift.io/v1',
    kind: 'MachineConfig',
    metadata,
    spec: { config, ...spec },
  };
  return JSON.parse(JSON.stringify(object));
}

export const disk = (parts) => readDisk(machineConfig(parts));
export const spec2Disk = (parts) => disk({ version: '2.2.0', ...parts });
