import type { Place } from '../findings.js';
import type { Dropin, ParsedIgnition, Spec2Unit } from '../types.js';
import { MAX_LINE_BYTES, scanUnit } from '../unit-syntax.js';
import { checkEach, type RuleContext } from './context.js';

const SYSTEMD_NAME = /\.(?:service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$/;
const NETWORKD_NAME = /\.(?:link|netdev|network)$/;

export const nameOf = ({ name }: { name: string }): string => name;

export function checkUnits(parsed: ParsedIgnition, root: Place, context: RuleContext): void {
  const checkAll = (units: Spec2Unit[] | undefined, section: string, names: RegExp, example: string): void => {
    const check = (unit: Spec2Unit, place: Place): void => {
      if (!names.test(unit.name)) {
        place.at('name').error('invalid-unit-name', `the name must end in a unit type, such as ${example}`);
      }
      checkUnit(unit, place, context);
    };
    checkEach(units, root.at(section).at('units'), check, nameOf);
  };
  checkAll(parsed.config.systemd?.units, 'systemd', SYSTEMD_NAME, '.service');
  if (parsed.major === 2) checkAll(parsed.config.networkd?.units, 'networkd', NETWORKD_NAME, '.network');
}

function checkUnit(unit: Spec2Unit, place: Place, context: RuleContext): void {
  checkText(unit.contents, place, context);
  checkEach(unit.dropins, place.at('dropins'), (dropin, at) => checkDropin(dropin, at, context), nameOf);
}

function checkDropin({ name, contents }: Dropin, place: Place, context: RuleContext): void {
  if (!name.endsWith('.conf')) place.at('name').error('invalid-unit-name', 'the name of a drop-in must end in .conf');
  checkText(contents, place, context);
}

function checkText(contents: string | undefined, owner: Place, { scanText }: RuleContext): void {
  if (!contents || !scanText) return;
  const scan = scanUnit(contents);
  if (scan.fault) owner.at('contents').error('invalid-unit', scan.fault);
  else if (scan.longLine) {
    const message = `line ${scan.longLine} is ${MAX_LINE_BYTES} bytes or longer, which Ignition may refuse on a new node`;
    owner.at('contents').warn('long-unit-line', message);
  }
}
