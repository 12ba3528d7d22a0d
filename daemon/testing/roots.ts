/** Scratch roots, and ways to look at them that share no code with the daemon. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createRootHost } from '../host/node-host.js';
import { openNode } from '../node.js';

export const log = { warn() {} };
export const isRoot = process.getuid() === 0;
export const STATE_DIRECTORY = 'var/lib/machine-config-daemon';

/** In memory where that can be had: these tests make and remove thousands of small trees. */
const SCRATCH = fs.existsSync('/dev/shm') ? '/dev/shm' : tmpdir();

export function scratch(parent = SCRATCH) {
  const directory = fs.mkdtempSync(join(parent, 'mcfg-test-'));
  onTestFinished(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function put(root, path, text, mode = 0o644) {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.writeFileSync(join(root, path), text);
  fs.chmodSync(join(root, path), mode);
}

export function link(root, path, target) {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.rmSync(join(root, path), { force: true });
  fs.symlinkSync(target, join(root, path));
}

/** Lays a recorded tree over the root. What its records say root owns becomes ours, so that tests need no root. */
export function putTree(root, tree) {
  const ownedByUs = (text) => text.replace(/"uid":0,"gid":0/g, `"uid":${process.getuid()},"gid":${process.getgid()}`);
  for (const [path, { mode, text, target }] of Object.entries(tree)) {
    if (target) link(root, path, target);
    else if (text === undefined) fs.mkdirSync(join(root, path), { recursive: true, mode });
    else put(root, path, ownedByUs(text), mode);
  }
  return root;
}

export const exists = (root, path) => fs.lstatSync(join(root, path), { throwIfNoEntry: false }) !== undefined;
export const read = (root, path) => fs.readFileSync(join(root, path), 'utf8');
export const modeOf = (root, path) => fs.lstatSync(join(root, path)).mode & 0o7777;

/** Every path, with its type, mode, owner and contents. */
export function snapshot(root, skip = (_path) => false, directory = '', found = {}) {
  for (const name of fs.readdirSync(root + directory).sort()) {
    const path = `${directory}/${name}`;
    if (skip(path)) continue;
    const stats = fs.lstatSync(root + path);
    const attributes = `${(stats.mode & 0o7777).toString(8)} ${stats.uid}:${stats.gid}`;
    if (stats.isSymbolicLink()) found[path] = `link ${fs.readlinkSync(root + path)}`;
    else if (stats.isFile()) found[path] = `file ${attributes} ${fs.readFileSync(root + path, 'latin1')}`;
    else found[path] = `directory ${attributes}`;
    if (stats.isDirectory()) snapshot(root, skip, path, found);
  }
  return found;
}

/** Without what changes at a boot, and the daemon's own records. */
export const diskOf = (root) =>
  snapshot(root, (path) => /^\/(proc|run|etc\/machine-config-daemon|var\/lib\/machine-config-daemon)$/.test(path));

/** A root with accounts, as the user who runs the tests can own them. */
export function osRoot(root = scratch()) {
  const [rootId, coreId] = isRoot ? ['0:0', '1000:1000'] : Array(2).fill(`${process.getuid()}:${process.getgid()}`);
  put(root, 'etc/passwd', `root:x:${rootId}::/root:/bin/sh\ncore:x:${coreId}::/home/core:/bin/sh\n`);
  put(root, 'etc/group', `root:x:${rootId.split(':')[1]}:\ncore:x:${coreId.split(':')[1]}:\n`);
  put(root, 'etc/shadow', 'root:*:1::::::\ncore:!:1::::::\n', 0o600);
  for (const directory of ['var/lib', 'home/core']) fs.mkdirSync(join(root, directory), { recursive: true });
  return root;
}

export async function withNode(root, use) {
  const node = await openNode(createRootHost(root), { log });
  try {
    return await use(node);
  } finally {
    await node.close();
  }
}

export const applyTo = (root, config, options = {}) =>
  withNode(root, async (node) => {
    const update = await node.prepare(config, options);
    await node.apply(update);
    return update;
  });

export const validateOn = (root, config) => withNode(root, (node) => node.validate(config));
export const findingsOn = async (root, config) =>
  (await validateOn(root, config)).findings.map(({ kind, path }) => `${kind} ${path}`);

export const linksIn = (root) => Object.entries(snapshot(root)).filter(([, what]) => what.startsWith('link'));

/** A root whose OS has these units. */
export function rootWith(packaged) {
  const root = osRoot();
  for (const [name, text] of Object.entries(packaged)) put(root, `usr/lib/systemd/system/${name}`, text);
  return root;
}
