import { unzipSync, zipSync } from "fflate";
import { Refusal } from "../errors.js";
import { MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELL_BYTES, MAX_WORKBOOK_CELLS, MIB } from "../limits.js";
import {
  countsFrom1904,
  EMPTY_SHEET,
  isChartSheet,
  needsRecalculation,
  repairRelationships,
  repairSheet,
  repairStyles,
  repairText,
  repairWorkbook,
} from "./workbook-xml.js";

const tooLarge = (limit: string): Refusal =>
  new Refusal(`the workbook is larger than the limit of ${limit}. Save the sheet as CSV, which has no limit.`);

function bounded(size: number): number {
  if (size > MAX_WORKBOOK_BYTES) throw tooLarge(`${MAX_WORKBOOK_BYTES / MIB} MiB unzipped`);
  return size;
}

async function unzipXml(bytes: AsyncIterable<Buffer>): Promise<Record<string, Uint8Array>> {
  const chunks: Buffer[] = [];
  let zipped = 0;
  for await (const chunk of bytes) {
    zipped = bounded(zipped + chunk.length);
    chunks.push(chunk);
  }
  const zip = Buffer.concat(chunks);
  const isXml = ({ name }: { name: string }): boolean => /\.(xml|rels)$/.test(name);
  let unzipped = 0;
  // The sizes are added up before anything is inflated.
  unzipSync(zip, {
    filter(file) {
      if (isXml(file)) unzipped = bounded(unzipped + file.originalSize);
      return false;
    },
  });
  return unzipSync(zip, { filter: isXml });
}

/** The reader fills a grid out to the furthest cell, so one stray cell can ask for billions. */
function gridSize(xml: string): number {
  let rows = 0;
  let widest = "A";
  for (const [, letters = "", row, empty] of xml.matchAll(/\sr=["']([A-Z]*)(\d+)["'][^<>/]*(\/?)>/g)) {
    rows = Math.max(rows, Number(row));
    if (!empty && (letters.length - widest.length || Number(letters > widest)) > 0) widest = letters;
  }
  return rows * [...widest].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
}

/** The reader takes quadratic time over one long text, so a huge cell would stall it. */
function checkCellSizes(xml: string): void {
  for (let at = 0; at + MAX_WORKBOOK_CELL_BYTES < xml.length; ) {
    const next = xml.lastIndexOf("<", at + MAX_WORKBOOK_CELL_BYTES);
    if (next <= at) throw tooLarge(`${MAX_WORKBOOK_CELL_BYTES / MIB} MiB in one cell`);
    at = next;
  }
}

const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer => Buffer.from(buffer, byteOffset, length);

/** A workbook that is within the limits and safe to hand to the reader, and the day that its dates count from. */
export async function repack(bytes: AsyncIterable<Buffer>): Promise<{ zip: Buffer; dayZero: number }> {
  const files = await unzipXml(bytes);
  const workbookPart = files["xl/workbook.xml"];
  if (!workbookPart) throw new Error("it is another kind of zip file");
  const settings = bufferOf(workbookPart).toString();
  let cells = 0;

  function repair(name: string, xml: string): string {
    if (name === "xl/workbook.xml") return repairWorkbook(xml);
    if (name.endsWith(".rels")) return repairRelationships(xml);
    if (isChartSheet(xml)) return EMPTY_SHEET;
    if (/<(\w+:)?styleSheet\b/.test(xml)) return repairStyles(xml);
    if (!/<(\w+:)?sheetData\b/.test(xml)) return repairText(xml);
    cells += gridSize(xml);
    if (cells > MAX_WORKBOOK_CELLS) throw tooLarge(`${MAX_WORKBOOK_CELLS / 1e6} million cells, empty ones included`);
    return repairSheet(xml, needsRecalculation(settings));
  }

  for (const [name, part] of Object.entries(files)) {
    const xml = bufferOf(part).toString("latin1");
    if (name.startsWith("xl/")) checkCellSizes(xml);
    const repaired = repair(name, xml);
    if (repaired !== xml) files[name] = Buffer.from(repaired, "latin1");
  }
  const dayZero = countsFrom1904(settings) ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30);
  return { zip: bufferOf(zipSync(files, { level: 0 })), dayZero };
}
