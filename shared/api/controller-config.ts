import type { Condition, KubeObject } from './kubernetes.js';

export const CONTROLLER_CONFIG_NAME = 'machine-config-controller';

export interface Release {
  version: string;
  baseOSContainerImage: string;
  baseOSExtensionsContainerImage: string;
}

export interface ControllerConfig extends KubeObject {
  spec?: {
    releaseImage?: string;
    baseOSContainerImage?: string;
    baseOSExtensionsContainerImage?: string;
    kubeAPIServerServingCAData?: string | null;
    cloudProviderCAData?: string | null;
    proxy?: { httpProxy?: string; httpsProxy?: string; noProxy?: string } | null;
    infra?: { status?: { controlPlaneTopology?: string; apiServerInternalURI?: string } } | null;
  };
  status?: {
    conditions?: Condition[];
    /** The release that pools render with. Stored, so that a restart does not open the upgrade gate. */
    acceptedRelease?: Release;
  };
}
