// Labels in CSV or text: an index, a name or a one-hot row a line, perhaps beside a file name.
import type { Column } from './column.js';
import { findStartAmongWords } from './csv-header.js';
import { checkWidth, isValue, readRows, type Row } from './csv-rows.js';
import { isTotal } from './csv-totals.js';
import { type Label, labelOf } from './label-column.js';
import { foldedName, isLabelName, withoutExtension } from './names.js';
import { badData, type BindContext, type DataFile, quoteAll } from './source.js';

interface LabelRow {
  /** A file name or a row number. */
  key?: string;
  label: Label;
}

const isIndex = (text: string) =>
  /^\d+(\.\d*)?(e\+?\d+)?$/i.test(text) && Number.isInteger(Number(text));

function isOneHot(cells: string[]): boolean {
  const hot = cells.map(Number).filter((value) => value !== 0);
  return cells.length > 1 && cells.every(isIndex) && hot.length === 1 && hot[0] === 1;
}

function oneHotRows(rows: Row[]): LabelRow[] | undefined {
  for (const keys of [0, 1]) {
    const scoresOf = ({ cells }: Row) => cells.slice(keys);
    if (!rows.every((row) => isOneHot(scoresOf(row)))) continue;
    return rows.map((row) => ({
      key: keys > 0 ? row.cells[0] : undefined,
      label: scoresOf(row).map(Number).indexOf(1),
    }));
  }
  return undefined;
}

/** The columns headed as labels, the likeliest first. Beside another, "y" is a coordinate. */
function labelColumns(header: string[], body: Row[]): number[] {
  const named = [...header.keys()].filter((at) => isLabelName(header[at]));
  const plain = named.filter((at) => !/^y/i.test(header[at]));
  const hasText = (at: number) => Number(!body.some(({ cells }) => isIndex(cells[at] ?? '')));
  return (plain.length > 0 ? plain : named).sort((a, b) => hasText(a) - hasText(b));
}

function labelAt({ cells, line }: Row, column: number, name: string): Label {
  const cell = cells.at(column) ?? '';
  if (isIndex(cell) || /^-\d+$/.test(cell)) return Number(cell);
  if (cell !== '' && (!isValue(cell) || /^(true|false)$/i.test(cell))) return labelOf(cell) ?? cell;
  return badData(`The label '${cell}' on line ${line} of '${name}' is not a class index`);
}

const partsOf = (path: string) => withoutExtension(path).split(/[/\\]/);
const tailOf = (path: string, parts: number) => partsOf(path).slice(-parts).join('/');
const areDistinct = (paths: string[], parts: number) =>
  new Set(paths.map((path) => tailOf(path, parts))).size === paths.length;

/** Without a heading, the label is the last cell. The key is the first, unless the label is. */
function indexRows(body: Row[], samples: string[], name: string, labelColumn = -1): LabelRow[] {
  if (labelColumn < 0) for (const row of body) checkWidth(row, body[0], name);
  const files = new Set(samples.map((path) => foldedName(tailOf(path, 1))));
  const namesSample = (cell: string, at: number) =>
    at > 0 && !isValue(cell) && files.has(foldedName(tailOf(cell, 1)));
  // A column of notes may come first, but it is seldom filled in every row.
  const startsWithKey = labelColumn < 0 || (labelColumn > 0 && body.every(({ cells }) => cells[0]));
  const keyColumn = startsWithKey
    ? 0
    : body.map(({ cells }) => cells.findIndex(namesSample)).find((at) => at > 0);
  return body.map((row) => ({
    key: keyColumn !== undefined && row.cells.length > 1 ? row.cells[keyColumn] : undefined,
    label: labelAt(row, labelColumn, name),
  }));
}

/** Folders count only as far as they are needed to tell files of one name apart. */
function labelsByName(rows: LabelRow[], paths: string[], name: string, warn: BindContext['warn']) {
  const keys = rows.map(({ key = '' }) => key);
  const canFold = (all: string[]) => new Set(all.map(foldedName)).size === new Set(all).size;
  const fold = canFold(keys) && canFold(paths) ? foldedName : (path: string) => path.normalize();
  const [listed, samples] = [keys.map(fold), paths.map(fold)];
  const files = [...new Map(samples.map((path) => [withoutExtension(path), path])).values()];
  const mostParts = listed.reduce((most, path) => Math.max(most, partsOf(path).length), 1);
  let parts = 1;
  while (parts < mostParts && !(areDistinct(listed, parts) && areDistinct(files, parts))) parts++;
  if (!areDistinct(listed, parts)) badData(`'${name}' lists a file name more than once`);

  const byName = new Map(listed.map((path, row) => [tailOf(path, parts), rows[row].label]));
  const labels = samples.map((path) => byName.get(tailOf(path, parts)));
  const missing = [...new Set(paths.filter((_, at) => labels[at] === undefined))];
  if (labels.every((label) => label === undefined)) {
    badData(`None of the file names in '${name}' is that of a sample`);
  }
  if (missing.length > 0) {
    warn({
      code: 'labels-missing',
      message: `'${name}' has no label for ${quoteAll(missing, 3)}.`,
    });
  }
  return labels;
}

/** Numbers count the rows, unless each sample is a file named by one of them, such as 17.png. */
function keysAreNames(rows: LabelRow[], samples: string[]): boolean {
  if (rows.some(({ key }) => key !== undefined && !isIndex(key))) return true;
  const keys = new Set(rows.map(({ key }) => key));
  return (
    keys.size === rows.length &&
    samples.length > 0 &&
    areDistinct(samples, 1) &&
    samples.every((path) => keys.has(tailOf(path, 1)))
  );
}

export async function labelsInTable(
  file: DataFile,
  column: Column,
  warn: BindContext['warn'],
): Promise<(Label | undefined)[]> {
  const all = await readRows(file);
  const { header, start } = findStartAmongWords(all, isLabelName);
  // A class may be called "total" too, so a row of totals needs a number beside that word.
  const isClosingTotal = (row: Row) =>
    row === all.at(-1) &&
    isTotal(row) &&
    row.cells.some(isValue) &&
    !isLabelName(header?.cells[0] ?? '');
  const body = all.slice(start).filter((row) => !isClosingTotal(row));
  if (body.length === 0) badData(`'${file.name}' holds no labels`);
  const headed = labelColumns(header?.cells ?? [], body);
  if (headed.length === 0 && body.length === 1 && body[0].cells.every(isIndex)) {
    return body[0].cells.map(Number);
  }
  const samples = Array.from(
    { length: column.count },
    (_, index) => column.sourceOf?.(index).file.name ?? '',
  );
  const rows =
    (headed.length === 1 ? undefined : oneHotRows(body)) ??
    indexRows(body, samples, file.name, headed[0]);
  return keysAreNames(rows, samples)
    ? labelsByName(rows, samples, file.name, warn)
    : rows.map(({ label }) => label);
}
