// Tells errors that load causes from errors that come at any load. The first kind stops when the load is cut; cutting
// for the second kind would end at a standstill. So each cut in a row that did not help is deeper than the last, and
// after several the share of errors between them is tolerated. Errors beyond that share are summed as in a CUSUM chart:
//
//     excess = max(0, excess - tolerated share * calls since the last error) + 1
//
// and one is put down to chance while the excess is within a small bunch.

/** Cuts have not helped once errors came at this many new lows, and down to this share of the first level. */
const FRUITLESS = { lows: 4, share: 0.3 };
/** This many errors in a row at no new low mean that the cuts have found a real limit. */
const SETTLED = 3;
const DEEPER = 0.85;
/** The share measured over a few cuts is rough, so this multiple of it is tolerated, in bunches of this many. */
const TOLERATED = { multiple: 2.5, bunch: 8 };
/** So many errors are put down to chance before it has to be shown again. The number grows each time that it is. */
const CREDIT = { first: 300, growth: 8 };

/** Cuts in a row that went lower and lower. A level is a number of calls for each millisecond. */
interface Descent {
  readonly firstLevel: number;
  readonly firstSerial: number;
  lowestLevel: number;
  cuts: number;
  lows: number;
  cutsSinceLow: number;
}

export class Chance {
  private descent: Descent | undefined = undefined;
  private measuredShare = 0;
  private credit = 0;
  private nextCredit = CREDIT.first;
  private excess = 0;
  private errors = 0;
  private lastSerial = 0;
  private lastCutSerial = 0;

  /** Until more is learned, it tolerates `share` of calls, in bunches of up to `bunch`. */
  constructor(
    private readonly share: number,
    private readonly bunch: number,
  ) {}

  get isProven(): boolean {
    return this.credit > 0;
  }

  /** What is left of a limit after the next cut, as a share of what the usual cut would leave. */
  get depth(): number {
    return DEEPER ** Math.max(0, (this.descent?.cutsSinceLow ? 0 : (this.descent?.lows ?? 0)) - 1);
  }

  /** Counts an error. Returns true if chance explains it. */
  absorb(serial: number, isStarting = false): boolean {
    this.errors++;
    const measured = this.isProven ? this.measuredShare : 0;
    const share = Math.max(
      isStarting ? 0.35 : 0,
      this.share,
      Math.min(TOLERATED.multiple * measured, (1 + measured) / 2),
    );
    const bunch = this.isProven ? TOLERATED.bunch : Math.max(isStarting ? 3 : 0, this.bunch);
    this.excess = Math.min(bunch, Math.max(0, this.excess - share * Math.max(0, serial - this.lastSerial))) + 1;
    this.lastSerial = Math.max(serial, this.lastSerial);
    this.credit = this.excess <= bunch ? this.credit - 1 : 0;
    return this.excess <= bunch;
  }

  /** Counts a cut for an error at `level`. Returns true if the cuts have not helped, and should be undone. */
  cut(serial: number, level: number): boolean {
    const { descent } = this;
    if (
      !descent ||
      level > descent.firstLevel ||
      descent.cutsSinceLow >= SETTLED ||
      (descent.cuts > 0 &&
        serial - this.lastCutSerial > (4 * (this.lastCutSerial - descent.firstSerial)) / descent.cuts + 10)
    ) {
      this.errors = 0;
      this.lastCutSerial = serial;
      this.descent = { firstLevel: level, firstSerial: serial, lowestLevel: level, cuts: 0, lows: 0, cutsSinceLow: 0 };
      return false;
    }
    this.lastCutSerial = serial;
    descent.cuts++;
    descent.cutsSinceLow++;
    if (level >= descent.lowestLevel) return false;
    descent.lowestLevel = level;
    descent.cutsSinceLow = 0;
    if (++descent.lows < FRUITLESS.lows || level > FRUITLESS.share * descent.firstLevel) return false;
    this.measuredShare = this.errors / Math.max(this.errors, serial - descent.firstSerial);
    this.credit = this.nextCredit;
    this.nextCredit *= CREDIT.growth;
    this.excess = 0;
    this.descent = undefined;
    return true;
  }
}
