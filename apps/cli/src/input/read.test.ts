import { randomBytes } from "node:crypto";
import { zipSync } from "fflate";
import { describe } from "vitest";
import { parseLines, type Sandbox, test } from "../../test/dogged.js";
import { workbook } from "../../test/workbook.js";

const POST = ["-X", "POST", "--url", "http://127.0.0.1/visits"];
const BY_ID = [...POST, "--id", "id"];

function dryRun(box: Sandbox, name: string, content: string | Uint8Array, args: string[]) {
  box.write(name, content);
  return box.run([name, "--dry-run", ...args]);
}

const bodiesOf = ({ stdout }: { stdout: string }) => parseLines(stdout).map(({ body }) => body);

function refuses(name: string, cases: [string, string | Uint8Array, RegExp, string[]?][], usual: string[]) {
  test.for(cases)("refuses %s", async ([, content, message, args = usual], { box, expect }) => {
    expect(await dryRun(box, name, content, args)).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
}

describe.concurrent("CSV", () => {
  const clean = 'id,name,amount\n007,"Núñez, José",1e5\n12345678901234567890,"two\nlines €",12.50\n';
  const bodies = [
    '{"id":"007","name":"Núñez, José","amount":"1e5"}',
    '{"id":"12345678901234567890","name":"two\\nlines €","amount":"12.50"}',
  ];
  const separated = (by: string) => clean.replace(/,(?! )/g, by);
  const utf16 = Buffer.from(`\uFEFF${separated("\t")}`, "utf16le");

  test.for<[string, string | Uint8Array, string[]?]>([
    ["as it is", clean],
    ["with a BOM and CRLF", `\uFEFF${clean.replace(/\n(?!lines)/g, "\r\n")}`],
    ["with CR and no last line end", clean.trim().replace(/\n(?!lines)/g, "\r")],
    ["as UTF-16 with tabs", utf16],
    ["as big-endian UTF-16", Buffer.from(utf16).swap16()],
    ["as Windows-1252", Buffer.from(clean.replace("€", "\x80"), "latin1"), ["--encoding", "windows-1252"]],
    ["with semicolons", separated(";")],
    ["with a sep= line", `sep=|\n${separated("|")}`],
    ["with spaces around cells", separated(" , ")],
    ["with blank rows and an empty column", clean.replace(/(t|5|0)\n/g, "$1,\n\n  \n,,,\n")],
    ["under a title", `"Visits" for March, 2024\n;;\n${separated(";")}`],
    ["under a title with a comma", `Visits, March 2024\n${clean}`],
    ["under export details", `Created by,Ann\nDate,2024-03-01\n\n${clean}`],
    ["under group names", `Who,,\n${clean}`],
    ["joined to another", clean.replace("1e5\n", "1e5\n\uFEFFid,name,amount\n")],
    ["between --lines", `a,b,c\n${clean}Total,,9\n`, ["--lines", "2-4"]],
  ])("reads a file %s", async ([, content, args = []], { box, expect }) => {
    expect(bodiesOf(await dryRun(box, "in.csv", content, [...POST, ...args]))).toEqual(bodies);
  });

  test("finds a column whatever its case and spacing, past an index column", async ({ box, expect }) => {
    const { stdout } = await dryRun(box, "in.csv", ", Station ID \n0,7\n", ["--url", "http://127.0.0.1/{station_id}"]);
    expect(parseLines(stdout)[0].url).toBe("http://127.0.0.1/7");
  });

  test("keeps a quote inside a bare cell", async ({ box, expect }) => {
    const result = await dryRun(box, "in.csv", 'a,b\n5" pipe,"x, y"\n', POST);
    expect(bodiesOf(result)).toEqual(['{"a":"5\\" pipe","b":"x, y"}']);
  });

  test("keeps empty cells and bare quotes between tabs", async ({ box, expect }) => {
    const result = await dryRun(box, "in.tsv", 'a\tb\t__proto__\n\t5" pipe\t\n"Big" deal\t\t\n', POST);
    expect(bodiesOf(result)).toEqual([
      '{"a":"","b":"5\\" pipe","__proto__":""}',
      '{"a":"\\"Big\\" deal","b":"","__proto__":""}',
    ]);
  });

  test("keeps characters and line ends that straddle chunks", async ({ box, expect }) => {
    // Eleven bytes a row, so that chunks end at every offset within one.
    const result = await dryRun(box, "in.csv", `a,b\r\n${"€😀,1\r\n".repeat(70_000)}x`, POST);
    expect(result.stderr).toMatch(/line 70002: the header has 2 cells and this row has 1/);
  });

  refuses(
    "in.csv",
    [
      ["a legacy encoding", Buffer.from("id,b\n1,x\n2,José\n", "latin1"), /line 3: .*--encoding/],
      ["UTF-16 with no mark", Buffer.from("id,b\n1,x\n", "utf16le"), /line 1: .*--encoding utf-16le/],
      ["two likely delimiters", "a,b;c\n1,2;3\n", /--delimiter/, POST],
      ["an unquoted comma", 'id,b\n1,"x\ny"\n2,Lee, Ann\n', /line 4: cell 3 has no name/],
      ["an open quote", 'id,b\n1,x\n2,"y\n3,z\n', /line 3: a quote is not closed/],
      ["a stray quote", 'id,b\n1,x\n2,"y"z\n3,z\n', /line 3: a quote is out of place/],
      ["a totals row", "id,b,c\n1,x,2\nTotal,,2\n", /line 3: .*--lines 1-2/],
      ["a totals row with no gaps", "id,b\n1,5\n2,4\nTotal,9\n", /line 4: "Total".*--lines 1-3/],
      ["a total named in a later column", "a,b,c\nx,y,5\n,Total,5\n", /line 3: "Total"/, POST],
      ["a quote that takes in rows", 'id\tb\n1\tx\n2\t"y\n3\tz\n4\t12"\n', /line 3: a cell starts with a quote/],
      ["a huge row of empty cells", `id,b\n1,x\n${",".repeat(17 * 2 ** 20)}`, /line 3: .*limit of 100,000 cells/],
      ["a note under the table", "id,b,c\n1,x,2\n,,\nExported in March,,\n", /line 4: .*footer/],
      ["a row of units", "id,b\n,kg\n1,2\n", /line 2: .*units/, POST],
      ["a missing header", "1,x\n2,y\n", /line 1: "1" looks like data/, POST],
      ["a missing header, with text first", "Ann,1\nBob,2\n", /line 1: "1" looks like data/, POST],
      ["two likely headers", "Visits, March 2024\nid,name\n1,a\n", /this line or line 2.*--lines/, POST],
      ["a missing column", "key,b\n1,x\n", /line 1: no single column is named "id".*"key", "b"/],
      ["a repeated column", "id,b,b\n1,x,y\n", /two columns are named "b"/],
      ["a repeated id", "id,b\n1,x\n1,y\n", /line 3: the id "1" is also on line 2/],
      ["a spreadsheet error", "id,b\n1,#REF!\n", /line 2: column "b" holds the spreadsheet error #REF!/],
      ["a huge row", `id,b\n1,${"x".repeat(17 * 2 ** 20)}`, /line 2: .*limit of 16 MiB/],
      ["no rows", "id,b\n", /no rows/],
      ["rows with no URL", "id,b\n1,2\n", /need a --url/, []],
    ],
    BY_ID,
  );
});

describe.concurrent("JSON", () => {
  const rows = [
    '{"id":12345678901234567890,"n":[1.10,1e5,-0,7],"s":"]} \\"1.0\\\\"}',
    '{"id":2,"__proto__":{"a":null}}',
  ];

  test.for([
    ["lines", `${rows.join("\r\n\r\n")}`],
    ["an array", `\uFEFF[\n  ${rows.join(",\n  ")},\n]\n`],
    ["indented objects", rows.join("\n").replaceAll(',"', ',\n  "')],
  ])("reads %s digit for digit", async ([, content], { box, expect }) => {
    expect(bodiesOf(await dryRun(box, "in", content, BY_ID))).toEqual(rows);
  });

  refuses(
    "in.json",
    [
      ["a broken row", '{"id":1}\n{"id":007}\n', /line 2: the row is not valid JSON/],
      ["rows wrapped in an object", '{"data":[{"id":1},{"id":2}]}', /its rows may be those in "data"/, POST],
      ["a row cut short", '{"id":1}\n{"id":2,\n', /line 2: the row is not closed/],
      ["an array cut short", '[{"id":1},\n', /array is not closed/],
      ["a missing field", '{"id":1}\n{"key":2}', /line 2: there is no field "id"; the row has "key"/],
      ["deep nesting", `{"id":${"[".repeat(9999)}`, /limit of 500/],
      ["a huge row", `{"id":"${"x".repeat(17 * 2 ** 20)}"}`, /line 1: .*limit of 16 MiB/],
      ["a body under another name", '{"url":"http://127.0.0.1/","data":{}}', /"data" would not be sent/, []],
    ],
    BY_ID,
  );
});

describe.concurrent("URLs", () => {
  test("accepts an accented host, however many come before it", async ({ box, expect }) => {
    const urls = Array.from({ length: 30_000 }, (_, at) => `http://münchen.localhost/${at}`);
    expect(parseLines((await dryRun(box, "in.txt", urls.join("\n"), [])).stdout)).toHaveLength(30_000);
  });

  test("skips blank lines and comments", async ({ box, expect }) => {
    const { stdout } = await dryRun(
      box,
      "in.txt",
      '# mine\r\n "http://127.0.0.1/a?b=1,2" \r\n\r\nhttp://127.0.0.1/c',
      [],
    );
    expect(parseLines(stdout).map(({ url }) => url)).toEqual(["http://127.0.0.1/a?b=1,2", "http://127.0.0.1/c"]);
  });

  refuses(
    "in.txt",
    [
      ["a line that is no URL", "http://127.0.0.1/\n\nlocalhost/a", /line 3: "localhost\/a" is not/],
      [
        "two URLs on a line",
        "http://127.0.0.1/?a=1,http://b\nhttp://127.0.0.1/a, http://127.0.0.1/b",
        /line 2: there are two URLs/,
      ],
    ],
    [],
  );
});

describe.concurrent("workbooks", () => {
  const table = [["id"], [1]];

  test("gives dates, numbers and text as the sheet shows them, in any time zone", async ({ box, expect }) => {
    const values = [
      "007",
      ["", "0.30000000000000004"],
      ['t="b"', "1"],
      null,
      ['s="1"', "45352"],
      ['s="1"', "45352.354166666664"],
      ['s="1"', "0.75"],
      ['t="d"', "2024-03-01T08:30:00"],
    ];
    box.write("in.xlsx", workbook({ Notes: [["Read me"]], Data: [["Visits"], [], ["id", ..."bcdefgh"], values] }));
    const result = await box.run(["in.xlsx", "--dry-run", ...BY_ID], { env: { TZ: "America/New_York" } });
    expect(bodiesOf(result)).toEqual([
      '{"id":"007","b":0.3,"c":true,"d":null,"e":"2024-03-01","f":"2024-03-01T08:30:00","g":"18:00:00","h":"2024-03-01T08:30:00"}',
    ]);
  });

  test("reads the sheet that is named, with dates from 1904", async ({ box, expect }) => {
    const file = workbook({ A: table, March: [["id"], [['s="1"', "43890"]]] }, { date1904: true });
    expect(bodiesOf(await dryRun(box, "in.xlsx", file, [...BY_ID, "--sheet", "march"]))).toEqual([
      '{"id":"2024-03-01"}',
    ]);
  });

  function claimingToBeHuge() {
    const zip = Buffer.from(zipSync({ "sheet.xml": randomBytes(300_000) }));
    zip.writeUInt32LE(2 ** 28 + 1, zip.lastIndexOf("PK\x01\x02") + 24);
    return zip;
  }

  refuses(
    "in.xlsx",
    [
      ["two likely sheets", workbook({ A: table, B: table }), /"A", "B".*--sheet/],
      [
        "an error cell",
        workbook({
          A: [
            ["id", "b"],
            [1, ['t="e"', "#N/A"]],
          ],
        }),
        /line 2: .*#N\/A/,
      ],
      [
        "a formula with no result",
        workbook({
          A: '<row r="1"><c r="A1" t="str"><v>id</v></c></row><row r="2"><c r="A2"><f>1+1</f><v></v></c></row>',
        }),
        /line 2: .*formula with no saved result/,
      ],
      ["a duration past a day", workbook({ A: [["id"], [['s="1"', "1.5"]]] }), /line 2: .*duration/],
      ["a rounded id", workbook({ A: [["id"], [["", "1.2345678901234501E+19"]]] }), /line 2: .*over 15 digits/],
      [
        "a far-flung cell",
        workbook({ A: '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>' }),
        /50 million cells/,
      ],
      ["a huge cell", workbook({ A: [["id"], ["x".repeat(2 ** 20)]] }), /limit of 1 MiB in one cell/],
      ["a huge row", workbook({ A: [["id"], Array(26).fill("x".repeat(650_000))] }), /line 2: .*limit of 16 MiB/],
      ["a huge sheet", claimingToBeHuge(), /limit of 256 MiB/],
      ["a file cut short", workbook({ A: table }).subarray(0, 300), /not a readable .xlsx/],
      ["the old format", Buffer.from("d0cf11e0a1b11ae1", "hex"), /old .xls/],
    ],
    BY_ID,
  );
});
