/** `spec.host` of a MachineConfig: what Ignition cannot say about a running node. */
import type { LabelSelector } from './kubernetes.js';

export interface SecretReference {
  name: string;
  key: string;
  /** Only in a rendered config: the uid and resourceVersion that the Secret had when the key got its value. */
  version?: string;
}

/** Exactly one of `node`, `label` and `secret` is set. */
export interface HostValue {
  node?: 'Name' | 'InternalIP' | 'ExternalIP';
  label?: string;
  secret?: SecretReference;
  default?: string;
}

export interface HostFile {
  path: string;
  text: string;
  mode?: number;
  user?: string;
  group?: string;
}

/** At most one of `block`, `line` and `commentOut` is set. `replaces` goes with `line`. */
export interface HostEdit {
  path: string;
  name: string;
  block?: string;
  line?: string;
  replaces?: string;
  commentOut?: string;
  mode?: number;
}

export interface HostPackage {
  name: string;
  version?: string;
  absent?: boolean;
}

export interface HostUser {
  name: string;
  groups?: string[];
  shell?: string;
  sshKeys?: string[];
}

export interface HostSpec {
  values?: Record<string, HostValue>;
  files?: HostFile[];
  edits?: HostEdit[];
  packages?: HostPackage[];
  users?: HostUser[];
  sysctls?: Record<string, string | number>;
  modules?: string[];
  trustedCAs?: { name: string; text: string }[];
}

/** What a rendered config needs to know about one node. The controller reads it from the Node. */
export interface NodeInputs {
  /** The names of the groups that select it. */
  groups?: string[];
  /** The labels and addresses that its configs use, by keys such as `label zone` and `node InternalIP`. */
  values?: Record<string, string>;
}

/** What to read from a Node to get its inputs, so that a change to them shows without the config at hand. */
export interface InputQuery {
  selectors?: { name: string; selector: LabelSelector }[];
  /** The keys of `values`, with those that the node lacks. */
  sources?: string[];
}

/** One value of a Secret, which only the daemon that has the private half of `to` can open. */
export interface SealedValue {
  /** The Secret's name, the key and the version. */
  id: string;
  to: string;
  /** Unset if the controller cannot give this node the value. */
  box?: string;
}
