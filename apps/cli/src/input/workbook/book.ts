import { posix } from "node:path";
import { isDateFormat } from "numfmt";
import type { Archive } from "./archive.js";
import { type Attributes, decodeEntities, decodeEscapes, parseWhole, StringRuns } from "./xml.js";

/** What a workbook keeps outside its sheets. */
export interface Book {
  /** In the order of their tabs. `path` is missing for a tab with no cells, such as a chart. */
  tabs: { name: string; path: string | undefined }[];
  /** The text of cells, which refer to it by index. */
  sharedStrings: string[];
  /** By the index of a cell's style, whether it shows a number as a date or a time. */
  dateStyles: boolean[];
  /** The time that the number 0 stands for as a date, in milliseconds since 1970. */
  dayZero: number;
  /** Programs that cannot calculate set this mark, and store 0 or nothing as each formula's result. */
  needsRecalculation: boolean;
}

/** The ids of the built-in formats for dates and times: the general ones, then those of East Asia and of Thailand. */
const DATE_FORMAT_IDS: [first: number, last: number][] = [
  [14, 22],
  [45, 47],
  [27, 36],
  [50, 58],
  [71, 81],
];

const isTrue = (value: string | undefined): boolean => value === "1" || value === "true";
const textOf = (attribute = ""): string => decodeEscapes(decodeEntities(attribute));

/** Returns a function that gives the attributes of each element with a name, in a small file. */
function elementsIn(bytes: Uint8Array | undefined): (name: string) => Attributes[] {
  const elements: { name: string; attributes: Attributes }[] = [];
  if (!bytes) throw new Error("it is another kind of zip file");
  parseWhole(bytes, { open: (name, attributes) => elements.push({ name, attributes: attributes() }) });
  return (wanted) => elements.filter(({ name }) => name === wanted).map(({ attributes }) => attributes);
}

function readSharedStrings(bytes: Uint8Array): string[] {
  const strings: string[] = [];
  const runs = new StringRuns();
  parseWhole(bytes, {
    open: (name) => runs.open(name),
    close: (name, text) => (name === "si" ? strings.push(runs.take()) : runs.close(name, text)),
  });
  return strings;
}

function readDateStyles(bytes: Uint8Array): boolean[] {
  const ownFormats = new Map<number, boolean>();
  const styles: boolean[] = [];
  let inCellStyles = false;
  const isDate = (id: number): boolean =>
    ownFormats.get(id) ?? DATE_FORMAT_IDS.some(([first, last]) => id >= first && id <= last);
  parseWhole(bytes, {
    open(name, attributes) {
      const { numFmtId, formatCode } = attributes();
      if (name === "numFmt") ownFormats.set(Number(numFmtId), isDateFormat(textOf(formatCode)));
      else if (name === "cellXfs") inCellStyles = true;
      else if (name === "xf" && inCellStyles) styles.push(isDate(Number(numFmtId)));
    },
    close(name) {
      if (name === "cellXfs") inCellStyles = false;
    },
  });
  return styles;
}

export function readBook(archive: Archive): Book {
  const inWorkbook = elementsIn(archive("xl/workbook.xml"));
  const relationships = elementsIn(archive("xl/_rels/workbook.xml.rels"))("Relationship");

  function pathOf(type: string, id?: string): string | undefined {
    const found = relationships.find(({ Type, Id }) => Type?.endsWith(`/${type}`) && (id ?? Id) === Id);
    return found && posix.resolve("/xl", textOf(found.Target)).slice(1);
  }
  function listIn<Entry>(type: string, read: (bytes: Uint8Array) => Entry[]): Entry[] {
    const path = pathOf(type);
    const bytes = path && archive(path);
    return bytes ? read(bytes) : [];
  }
  function tabOf(attributes: Attributes): Book["tabs"][number] {
    const [, id = ""] = Object.entries(attributes).find(([name]) => name.endsWith(":id")) ?? [];
    return { name: textOf(attributes.name), path: pathOf("worksheet", id) };
  }

  return {
    tabs: inWorkbook("sheet").map(tabOf),
    sharedStrings: listIn("sharedStrings", readSharedStrings),
    dateStyles: listIn("styles", readDateStyles),
    dayZero: isTrue(inWorkbook("workbookPr")[0]?.date1904) ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30),
    needsRecalculation: isTrue(inWorkbook("calcPr")[0]?.fullCalcOnLoad),
  };
}
