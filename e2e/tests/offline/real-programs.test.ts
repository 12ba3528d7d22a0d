/** Offline checks model other programs. Here each model and its program get the same input, and must agree. */
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { scratch } from '../../../daemon/testing/roots.js';
import { checkConfigSet } from '../../../shared/render/check-set.js';
import { configWith, file, poolOf } from '../../../shared/render/testing/configs.js';
import { packagePath } from '../../../shared/runtime/package.js';

const cached = (path) => packagePath('.cache', path);
const codesFor = (lists) => checkConfigSet([configWith('50-a', lists)], [poolOf('worker')]).map(({ code }) => code);
const run = (program, args, options = {}) => execa(program, args, { reject: false, all: true, ...options });
/** With no network, and with mounts and processes of its own. */
const isolated = (script, args, cwd) =>
  run('unshare', ['-rmnpf', '--kill-child', '--mount-proc', 'sh', '-c', script, 'sh', ...args], {
    cwd,
    timeout: 30_000,
    killSignal: 'SIGKILL',
  });

function rootWith(files) {
  const root = scratch();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

/** Without the program the tests are skipped, and in CI they fail. */
const using = (program, body) =>
  describe.skipIf(!existsSync(program) && !process.env.CI)(program.replace(cached(''), ''), () => body(program));

/** `refuses` is given the file's path in a scratch folder. */
function agreesOn(path, refuses, { good, bad }, prefix = '') {
  it.each([...good.map((text) => [text, false]), ...bad.map((text) => [text, true])])('%j', async (text, isBad) => {
    const real = Boolean(await refuses(join(rootWith({ file: prefix + text }), 'file')));
    expect({ real, model: codesFor({ files: [file(path, prefix + text)] }).length > 0 }).toEqual({
      real: isBad,
      model: isBad,
    });
  });
}

using(cached('openssh-server/usr/sbin/sshd'), (sshd) => {
  // It looks for its host keys and its own user only once it has read the file.
  const refuses = async (path) =>
    !/hostkeys|Privilege separation/i.test((await run(sshd, ['-t', '-h', '/dev/null', '-f', path])).all);
  agreesOn('/etc/ssh/sshd_config.d/10-a.conf', refuses, {
    good: [
      'Port 22\r\nPermitRootLogin No\r\n',
      '  permitrootlogin=prohibit-password # why\n',
      'X11Forwarding "no"\nProtocol 2\nUsePrivilegeSeparation sandbox\n',
      'Match User a\n\tBanner none\nMatch all\nPort 2222',
      'Subsystem sftp internal-sftp\nAcceptEnv LANG LC_*\nClientAliveInterval 5m\n',
    ],
    bad: [
      'PermitRootLogn no\n',
      'ForwardAgent no\n',
      'X11Forwarding false\n',
      'X11Forwarding no yes\n',
      'PermitRootLogin\u00a0no\n',
      'PermitRootLogin \u201cno\u201d\n',
      '\ufeff# saved on Windows\n',
      'Banner\n',
      'MaxAuthTries three\n',
      'Match User a\nPort 22\n',
      'PasswordAuthentication: no\n',
    ],
  });

  it('knows every keyword of the manual', async () => {
    const { stdout } = await execa('zcat', [cached('openssh-server/usr/share/man/man5/sshd_config.5.gz')]);
    const keywords = [...stdout.matchAll(/^\.It Cm ([A-Z]\w+)$/gm)].map(([, keyword]) => keyword);
    const isKnown = (keyword) =>
      ['yes', '1'].some(
        (value) => codesFor({ files: [file('/etc/ssh/sshd_config', `${keyword} ${value}`)] }).length === 0,
      );
    expect([keywords.length > 80, keywords.filter((keyword) => !isKnown(keyword))]).toEqual([true, []]);
  });
});

using('/usr/bin/ssh-keygen', (keygen) => {
  it.each(['ed25519', 'ecdsa', 'rsa'])('reads the same lines of a key of type %s', async (type) => {
    const path = join(scratch(), 'key');
    await execa(keygen, [
      '-q',
      '-N',
      '',
      '-C',
      'me',
      '-t',
      type,
      ...(type === 'rsa' ? ['-b', '1024'] : []),
      '-f',
      path,
    ]);
    const key = readFileSync(`${path}.pub`, 'utf8').trim();
    const [name, data] = key.split(' ');
    const good = [key, `${name}\t${data}`, `from="10.0.0.0/8",command="echo \\"a b\\"" ${key}`];
    const bad = [
      data,
      `\u201c${key}\u201d`,
      `${name}\u00a0${data}`,
      `${key.slice(0, 52)} ${key.slice(52)}`,
      `${name} ${data.slice(0, -8)}`,
      `ssh-dss ${data}`,
    ];
    for (const line of [...good, ...bad]) {
      const real = (await run(keygen, ['-l', '-f', '-'], { input: `${line}\n` })).failed;
      const model = codesFor({ users: [{ name: 'core', sshAuthorizedKeys: [line] }] }).includes('invalid-ssh-key');
      expect({ line, real, model }).toEqual({ line, real: bad.includes(line), model: bad.includes(line) });
    }
  });
});

using(cached('sudo/usr/sbin/visudo'), (visudo) => {
  const env = { LD_LIBRARY_PATH: cached('sudo/usr/libexec/sudo') };
  agreesOn('/etc/sudoers.d/ops', async (path) => (await run(visudo, ['-c', '-f', path], { env })).failed, {
    good: [
      '%ops ALL=(ALL:ALL) NOPASSWD: ALL\r\n',
      'a, b ALL = (root) NOPASSWD:SETENV: /bin/ls, \\\n  /bin/cat *\n# why\n',
      'Defaults:a !requiretty\nCmnd_Alias LS = /bin/ls\n#1000 ALL=LS',
      'a ALL=(ALL) ROLE=r TYPE=t !/bin/su, sudoedit /etc/a # why\n',
    ],
    bad: [
      'a ALL=(ALL) NOPASSWD ALL\n',
      'a ALL=NOPASWD: ALL\n',
      'a ALL=systemctl restart a\n',
      'a ALL=(ALL NOPASSWD: ALL\n',
      'a ALL=/bin/ls\r\n',
      'a\u00a0ALL=ALL\n',
      'a ALL\n',
    ],
  });
});

using(cached('skopeo/usr/bin/skopeo'), (skopeo) => {
  const refuses = async (path) => {
    const { all } = await isolated(
      '"$1" --registries-conf file inspect docker://localhost:1/a',
      [skopeo],
      dirname(path),
    );
    expect(all).toMatch(/loading registries configuration|pinging container registry/);
    return all.includes('loading registries configuration');
  };
  agreesOn('/etc/containers/registries.conf.d/10-a.conf', refuses, {
    good: [
      'unqualified-search-registries = ["a.example:5000", "docker.io"]\r\n',
      '[[registry]]\nprefix = "*.a.example"\nblocked = true\n',
      '[[registry]]\nlocation = "a.example/b"\n[[registry.mirror]]\nlocation = "m.example"\ninsecure = true\n',
      '[registries.search]\nregistries = ["a.example"]\n',
    ],
    bad: [
      'unqualified-search-registries = [a.example]\n',
      'unqualified-search-registries = [\u201ca.example\u201d]\n',
      'unqualified-search-registries = ["a.example/b"]\n',
      'unqualified-search-registries = "a.example"\n',
      '[registry]\nlocation = "a.example"\n',
      '[[registry]]\nprefix = "a.example"\n',
      '[[registry]]\nlocation = "https://a.example"\n',
      '[[registry]]\nlocation = "a.example"\ninsecure = "true"\n',
      '[[registry]]\nlocation = "a.example"\n[[registry.mirror]]\n',
      '[[registry]]\nlocation = "a.example"\n[registries.search]\nregistries = ["b.example"]\n',
      '\ufeff[[registry]]\nlocation = "a.example"\n',
    ],
  });
});

using(cached('containerd/usr/bin/containerd'), (containerd) => {
  const START = `for each in /run /opt /etc /var/lib; do mount -t tmpfs none $each || exit; done
    "$1" --config file >log 2>&1 &
    until grep -qE 'successfully booted|^containerd:' log; do sleep 0.05; done; cat log`;
  const lacksCri = async (path) => {
    const { all } = await isolated(START, [containerd], dirname(path));
    expect(all).toMatch(/successfully booted|^containerd:/m);
    return !all.includes('Start cri plugin');
  };
  const REGISTRY = 'plugins."io.containerd.grpc.v1.cri".registry';
  const [path, mirror] = [
    `[${REGISTRY}]\nconfig_path = "/etc/containerd/certs.d"\n`,
    `[${REGISTRY}.mirrors."a.example"]\nendpoint = ["https://m.example"]\n`,
  ];
  const refuses = async (config) =>
    (await lacksCri(config)) || readFileSync(join(dirname(config), 'log'), 'utf8').includes('invalid plugin config');
  agreesOn('/etc/containerd/config.toml', refuses, {
    good: [`version = 2\r\n${path}`, `version = 2\n${mirror}`, `version = 2\n${path}[${REGISTRY}.mirrors]\n`],
    bad: [
      `version = 2\n${path}${mirror}`,
      `version = 2\n${path}${path}`,
      'version = "2"\n',
      'version = 2\n[plugins.io.containerd.grpc.v1.cri]\nsandbox_image = "a"\n',
      'disabled_plugins = ["cri"]\n',
      'root = /var/lib/containerd\n',
    ],
  });
});

for (const version of ['1.30', '1.34']) {
  using(cached(`kubelet-${version}/bin/kubelet`), (kubelet) => {
    const TYPE = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';
    // With sound settings it gets as far as asking for a kubeconfig, and has changed nothing by then.
    const refuses = async (path) => {
      const root = rootWith({ main: TYPE, 'drop-ins/a.conf': readFileSync(path) });
      const { all } = await isolated(
        '"$1" --config main --config-dir drop-ins --root-dir "$PWD/root" --cert-dir certs',
        [kubelet],
        root,
      );
      return !all.includes('no client provided');
    };
    const path = '/etc/kubernetes/kubelet.conf.d/a.conf';
    const good = [
      'maxParallelImagePulls: 4\nserializeImagePulls: false',
      'imageMaximumGCAge: 3m\ncontainerLogMonitorInterval: 3s\nreservedSystemCPUs: 0-1',
      'failSwapOn: false\nmemorySwap: {swapBehavior: LimitedSwap}\ndefaultPodSysctls: {a: b}',
      'cpuCFSQuotaPeriod: 50ms\nfeatureGates: {CustomCPUCFSQuotaPeriod: true}',
      'tlsCipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305, TLS_AES_128_GCM_SHA256]',
    ];
    const bad = [
      'maxParallelImagePulls: 4',
      'maxPods: many',
      'imageMaximumGCAge: 1m',
      'imageGCLowThresholdPercent: 90',
      'containerLogMonitorInterval: 1s',
      'cpuCFSQuotaPeriod: 50ms',
      'enableSystemLogQuery: true',
      'memorySwap: {swapBehavior: Limited}',
      'reservedSystemCPUs: "0"\nkubeReservedCgroup: /kube',
      'shutdownGracePeriod: 10s\nshutdownGracePeriodCriticalPods: 20s',
      'enforceNodeAllocatable: [system-reserved]',
      'tlsCipherSuites: [TLS_DHE_RSA_WITH_AES_128_GCM_SHA256]',
    ];
    agreesOn(path, refuses, { good, bad }, TYPE);
    agreesOn(path, refuses, { good: [], bad: ['maxPods: 200\n'] });
  });
}

using('/usr/bin/findmnt', (findmnt) => {
  agreesOn('/etc/fstab', async (path) => (await run(findmnt, ['--tab-file', path])).all.includes('parse error'), {
    good: ['/dev/a /a xfs defaults 0 0\n# why\n', 'LABEL=a\t/a\\040b\text4\n', '/dev/a none swap sw\r\n'],
    bad: ['/dev/a /a\n', '/dev/a /a xfs defaults, nofail 0 0\n', '/dev/a /a b xfs defaults 0 0\n'],
  });
});

using('/usr/bin/openssl', (openssl) => {
  const [pem] = rootCertificates;
  const lines = pem.split('\n');
  agreesOn(
    '/usr/local/share/ca-certificates/a.crt',
    async (path) => (await run(openssl, ['x509', '-noout', '-in', path])).failed,
    {
      good: [pem, `# Ours\n${lines.join('\r\n')}\r\n`],
      bad: [
        lines.slice(0, -1).join('\n'),
        lines.toSpliced(3, 1).join('\n'),
        lines.join(' '),
        `  ${lines.join('\n  ')}`,
        btoa(pem),
      ],
    },
  );
});

using('/lib/systemd/systemd-sysctl', (sysctl) => {
  // No key has this prefix, so it reads the file and sets nothing.
  const refuses = async (path) =>
    (await isolated('"$1" --prefix=/none "$PWD/file"', [sysctl], dirname(path))).all.includes('not an assignment');
  agreesOn('/etc/sysctl.d/90-a.conf', refuses, {
    good: ['vm.swappiness = 1\r\n; why\n-net.ipv4.conf.all.rp_filter\n', 'net/ipv4/ip_local_port_range=1024 65000'],
    bad: ['vm.swappiness 1\n', 'vm.swappiness: 1\n'],
  });
});

using('/usr/bin/systemd-analyze', (analyze) => {
  it.each(['sysctl.d', 'modules-load.d', 'tmpfiles.d'])('reads the same names in %s', async (folder) => {
    const paths = ['a.conf', 'a', 'a.CONF', 'a.conf.bak', '.a.conf', 'sub/a.conf'].map(
      (name) => `/etc/${folder}/${name}`,
    );
    const root = rootWith(Object.fromEntries(paths.map((path) => [path, '#\n'])));
    const { stdout } = await execa(analyze, ['--root', root, 'cat-config', folder]);
    const read = paths.filter((path) => stdout.split('\n').includes(`# ${root}${path}`));
    expect(paths.filter((path) => codesFor({ files: [file(path, '#\n')] }).length === 0)).toEqual(read);
  });

  const service = (name, unit, program = '/bin/true', enabled = true) => ({
    name: `${name}.service`,
    enabled,
    contents: `[Unit]\n${unit}\n[Service]\nType=oneshot\nExecStart=${program}\n[Install]\nWantedBy=multi-user.target\n`,
  });
  async function verify(units, name) {
    const root = rootWith(Object.fromEntries(units.map((unit) => [unit.name, unit.contents])));
    mkdirSync(join(root, 'multi-user.target.wants'));
    for (const unit of units.filter(({ enabled }) => enabled))
      symlinkSync(`../${unit.name}`, join(root, 'multi-user.target.wants', unit.name));
    const env = { SYSTEMD_UNIT_PATH: `${root}:/lib/systemd/system` };
    return (await run(analyze, ['verify', '--man=no', '--generators=no', name], { env })).all;
  }

  it.each([
    [true, [service('a', 'After=b.service'), service('b', 'After=a.service')]],
    [true, [service('a', 'After=b.service\nBefore=c.service'), service('b', 'After=c.service'), service('c', '')]],
    [true, [service('a', 'Before=local-fs.target')]],
    [true, [service('a', 'After=multi-user.target'), service('b', 'After=a.service')]],
    [true, [service('a', 'Wants=b.service\nAfter=b.service'), service('b', 'After=a.service', undefined, false)]],
    [false, [service('a', 'After=b.service'), service('b', 'After=a.service', undefined, false)]],
    [false, [service('a', 'DefaultDependencies=no\nBefore=local-fs.target'), service('b', 'After=multi-user.target')]],
  ])('finds a cycle (%s) in the same units, case %#', async (isCycle, units) => {
    const real = /ordering cycle/.test(await verify(units, 'multi-user.target'));
    expect({ real, model: codesFor({ units }).includes('ordering-cycle') }).toEqual({ real: isCycle, model: isCycle });
  });

  it.each([0o644, 0o744])('runs the same scripts, with the mode %d', async (mode) => {
    const path = join(scratch(), 'tune.sh');
    writeFileSync(path, '#!/bin/sh\n', { mode });
    const units = [service('a', '', path)];
    const real = /is not executable/.test(await verify(units, 'a.service'));
    const model = codesFor({ units, files: [file(path, '#!/bin/sh\n', { mode })] }).includes('cannot-run');
    expect({ real, model }).toEqual({ real: mode === 0o644, model: mode === 0o644 });
  });
});

// systemd calls execve(2), where a shell or execvp(3) would go on to try the file as a script. So does Perl's syscall.
using('/usr/bin/perl', (perl) => {
  it.each([
    ['#!/bin/sh\nexit 0\n', false],
    ['#! /usr/bin/env sh\nexit 0\n', false],
    ['#!/bin/sh\r\nexit 0\r\n', true],
    ['#!/usr/bin/env sh\r\nexit 0\r\n', true],
    ['\ufeff#!/bin/sh\nexit 0\n', true],
    ['\n#!/bin/sh\nexit 0\n', true],
    ['exit 0\n', true],
  ])('has the kernel run %j', async (text, fails) => {
    const path = join(scratch(), 'a.sh');
    writeFileSync(path, text, { mode: 0o755 });
    const execve = { x64: 59, arm64: 221 }[process.arch];
    const real = (await run(perl, ['-e', `syscall(${execve}, $ARGV[0], pack("pp", $ARGV[0], undef), 0); exit 1`, path]))
      .failed;
    const units = [{ name: 'a.service', contents: '[Service]\nExecStart=/etc/a.sh\n' }];
    const model = codesFor({ units, files: [file('/etc/a.sh', text, { mode: 0o755 })] }).includes('cannot-run');
    expect({ real, model }).toEqual({ real: fails, model: fails });
  });
});
