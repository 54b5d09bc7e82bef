// What a model takes on a microcontroller, in words.
import type { Report } from '../types/report.js';
import type { Footprint } from '../types/target.js';

const count = (value: number) => value.toLocaleString('en-US');

function figures({ arenaBytes, flashBytes, cycles }: Footprint): string {
  const arena = `an arena of ${count(arenaBytes)} bytes`;
  const flash = `${count(flashBytes)} bytes of flash`;
  if (cycles === undefined) return `${arena} and ${flash}`;
  return `${arena}, ${flash} and ${count(Math.ceil(cycles / 1000))} kilocycles`;
}

export function footprintLines({
  footprint,
  int8Footprint,
}: Pick<Report, 'footprint' | 'int8Footprint'>): string[] {
  if (!footprint) return [];
  const when = footprint.cycles === undefined ? 'on the device' : 'after Vela';
  return [
    `Estimated ${when}: ${figures(footprint)}.`,
    ...(int8Footprint ? [`Plain int8 would need ${figures(int8Footprint)}.`] : []),
  ];
}
