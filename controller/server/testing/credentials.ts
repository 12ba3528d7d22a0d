import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

function der(tag: number, ...parts: Buffer[]) {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const hex = (text) => Buffer.from(text, 'hex');
const sequence = (...parts) => der(0x30, ...parts);
const extension = (id, value) => sequence(der(0x06, hex(id)), der(0x04, value));

/** A certificate for 127.0.0.1 that is its own CA. Node cannot issue one, and the tests need no openssl. */
function selfSigned() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(der(0x06, hex('2a8648ce3d040302')));
  const name = sequence(der(0x31, sequence(der(0x06, hex('550403')), der(0x0c, Buffer.from('mcfg test')))));
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));
  const isAuthority = extension('551d13', sequence(hex('0101ff')));
  const loopback = extension('551d11', sequence(der(0x87, hex('7f000001'))));
  const body = sequence(
    der(0xa0, hex('020102')),
    der(0x02, hex('01'), randomBytes(8)),
    ...[ecdsaWithSha256, name, validity, name],
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(isAuthority, loopback)),
  );
  const signed = sequence(body, ecdsaWithSha256, der(0x03, hex('00'), sign('sha256', body, privateKey)));
  return { cert: new X509Certificate(signed).toString(), key: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
}

/** Writes a new certificate, key and token into the directory. */
export function writeCredentials(directory: string) {
  const { cert, key } = selfSigned();
  const token = randomBytes(16).toString('hex');
  const [certFile, keyFile, tokenFile] = ['tls.crt', 'tls.key', 'token'].map((name) => join(directory, name));
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  writeFileSync(tokenFile, `${token}\n`);
  return { cert, key, token, certFile, keyFile, tokenFile };
}
