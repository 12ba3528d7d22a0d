import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../shared/errors.js';
import { readMountedFile } from './mounted-file.js';

/**
 * The kubeconfig with which a new kubelet asks for its certificate, from a directory holding `token` and `ca.crt`.
 * There is none while the directory holds no token, as when an optional Secret is absent.
 */
export function bootstrapKubeconfig(directory: string | undefined, server: string | undefined): string | undefined {
  if (!directory || !existsSync(join(directory, 'token'))) return undefined;
  if (!server) {
    throw new UserError(
      'there is a bootstrap token but no API server address: give --apiserver-url, or set ' +
        'spec.infra.status.apiServerInternalURI in the ControllerConfig',
    );
  }
  const token = readMountedFile(join(directory, 'token'), 'bootstrap token').trim();
  const authority = Buffer.from(readMountedFile(join(directory, 'ca.crt'), 'bootstrap CA')).toString('base64');
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority-data': authority } }],
    users: [{ name: 'kubelet', user: { token } }],
    contexts: [{ name: 'kubelet', context: { cluster: 'local', user: 'kubelet' } }],
    'current-context': 'kubelet',
  });
}
