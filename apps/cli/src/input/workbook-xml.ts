import { isDateFormat } from "numfmt";
import { withLf } from "./text.js";

// The workbook reader misreads some things that real workbooks hold. Each function here rewrites one part of the
// file into a form that it reads correctly. Parts are handled as Latin-1, so that all other bytes stay as they are.

/** The text that a formula gets when the program that wrote it stored no result. */
export const UNCALCULATED = "#UNCALCULATED!";

/** LibreOffice writes `date1904="true"`, which the reader takes for false. */
export const repairWorkbook = (xml: string): string => xml.replace(/date1904=["'](1|true)["']/, 'date1904="1"');

export const countsFrom1904 = (xml: string): boolean => /date1904=["'](1|true)["']/.test(xml);

/** Programs that cannot calculate set this mark, and store 0 or nothing as each formula's result. */
export const needsRecalculation = (xml: string): boolean => /fullCalcOnLoad=["'](1|true)["']/.test(xml);

/** The reader fails on a tab that is not a worksheet. As a worksheet with no cells, a chart keeps its tab's number. */
export const repairRelationships = (xml: string): string =>
  xml.replace(
    /Type=["'][^"']*\/(?:chartsheet|dialogsheet|xl(?:Intl)?Macrosheet)["']/g,
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"',
  );

export const isChartSheet = (xml: string): boolean => /<(?:\w+:)?chartsheet\b/.test(xml);

export const EMPTY_SHEET = "<worksheet><sheetData></sheetData></worksheet>";

/** The reader knows a date's format only if separators part its fields, so it takes `yyyymmdd` for a number's. */
export const repairStyles = (xml: string): string =>
  xml.replace(/formatCode=(?:"([^"]*)"|'([^']*)')/g, (attribute, doubleQuoted?: string, singleQuoted?: string) => {
    const code = Buffer.from(doubleQuoted ?? singleQuoted ?? "", "latin1").toString();
    return isDateFormat(code.replaceAll("&quot;", '"').replace(/&#?\w+;/g, " "))
      ? 'formatCode="yyyy-mm-dd"'
      : attribute;
  });

/** XML reads a literal CRLF as LF, but the reader keeps the CR. A CR that a cell really holds is stored escaped. */
export const repairText = withLf;

const ERROR_CELL = /(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']/g;
const DATE_WITHOUT_ZONE = /(\bt=["']d["'][^<>]*><(?:\w+:)?v>[\d-]+T[\d:.]+)</g;
/** A cell's opening tag, its formula, and a saved result that is missing, empty or 0. */
const FORMULA_WITHOUT_RESULT =
  /<((?:\w+:)?)c\s([^<>]*)>\s*<\1f\b[^<>]*(?:\/>|>[^<]*<\/\1f>)\s*(?:<\1v ?\/>|<\1v>(0?)<\/\1v>)?\s*(?=<\/\1c>)/g;

/** The reader would pass errors and formulas with no result off as empty cells, and put some dates in local time. */
export function repairSheet(xml: string, isStale: boolean): string {
  function markUncalculated(cell: string, prefix: string, attributes: string, zero?: string): string {
    const hasResult = !isStale && (zero === "0" || /\bt=["']str["']/.test(attributes));
    const address = /\br=["']\w+["']/.exec(attributes)?.[0] ?? "";
    return hasResult ? cell : `<${prefix}c ${address} t="str"><${prefix}v>${UNCALCULATED}</${prefix}v>`;
  }
  return repairText(xml)
    .replace(DATE_WITHOUT_ZONE, "$1Z<")
    .replace(ERROR_CELL, '$1"str"')
    .replace(FORMULA_WITHOUT_RESULT, markUncalculated);
}
