import { InvalidArgumentError } from 'commander';
import { wholeNumber } from './options.js';

const MAX_PORT = 65_535;

export function between(parse: (text: string) => number, least: number, most: number, hint: string): typeof parse {
  return (text) => {
    const value = parse(text);
    if (value < least || value > most) throw new InvalidArgumentError(hint);
    return value;
  };
}

export const port = between(wholeNumber, 0, MAX_PORT, `Give a port up to ${MAX_PORT}.`);
