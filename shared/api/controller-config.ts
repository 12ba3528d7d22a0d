import type { Condition, KubeObject } from './kubernetes.js';

export const CONTROLLER_CONFIG_NAME = 'machine-config-controller';

export interface Release {
  version: string;
  baseOSContainerImage: string;
  baseOSExtensionsContainerImage: string;
}

/** What the controller read from `spec.releaseImage`. With a digest and no version, the image has no version label. */
export interface ReleaseImageStatus {
  image: string;
  observedGeneration?: number;
  digest?: string;
  version?: string;
  error?: string;
}

/** A registry's authorities, in base64, under its host name. */
interface RegistryBundle {
  file?: string;
  data?: string;
}

export interface ControllerConfig extends KubeObject {
  spec?: {
    releaseImage?: string;
    pullSecret?: { namespace?: string; name?: string } | null;
    additionalTrustBundle?: string | null;
    imageRegistryBundleData?: RegistryBundle[] | null;
    imageRegistryBundleUserData?: RegistryBundle[] | null;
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
    /** The image of the accepted release, if it has one, and where its version came from. */
    acceptedFrom?: { image: string; versionSource: 'Image' | 'Annotation' };
    releaseImage?: ReleaseImageStatus;
  };
}
