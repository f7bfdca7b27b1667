// Tells errors that load causes from errors that come at any load. The first kind stops when the load is cut; cutting
// for the second kind would end at a standstill. So each cut in a row that did not help is deeper than the last, and
// after several the share of errors between them is tolerated. Errors beyond that share are summed as in a CUSUM chart:
//
//     excess = max(0, excess - tolerated share * calls since the last error) + 1
//
// and one is put down to chance while the excess is within a small bunch.

const FRUITLESS_CUTS = 5;
const DEEPER = 0.85;
/** The share measured over a few cuts is rough, so this multiple of it is tolerated, in bunches of this many. */
const TOLERATED = { multiple: 2.5, bunch: 8 };
/** So many errors are put down to chance before it has to be shown again. The number grows each time that it is. */
const CREDIT = { first: 100, growth: 4 };

export class Chance {
  private fruitlessCuts = 0;
  private firstCutSerial = 0;
  private measuredShare = 0;
  private credit = 0;
  private nextCredit = CREDIT.first;
  private excess = 1;
  private lastSerial = 0;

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
    return DEEPER ** Math.max(0, this.fruitlessCuts - 1);
  }

  /** Counts an error. Returns true if chance explains it. */
  absorb(serial: number): boolean {
    const measured = this.isProven ? this.measuredShare : 0;
    const share = Math.max(this.share, Math.min(TOLERATED.multiple * measured, (1 + measured) / 2));
    const bunch = this.isProven ? TOLERATED.bunch : this.bunch;
    this.excess = Math.min(bunch, Math.max(0, this.excess - share * Math.max(0, serial - this.lastSerial))) + 1;
    this.lastSerial = Math.max(serial, this.lastSerial);
    this.credit = this.excess <= bunch ? this.credit - 1 : 0;
    return this.excess <= bunch;
  }

  /** Counts a cut. It is fruitless if nothing was raised since the last. Returns true if the cuts should be undone. */
  cut(serial: number, isFruitless: boolean): boolean {
    this.fruitlessCuts = isFruitless ? this.fruitlessCuts + 1 : 0;
    if (!isFruitless) this.firstCutSerial = serial;
    if (this.fruitlessCuts < FRUITLESS_CUTS) return false;
    this.measuredShare = this.fruitlessCuts / (serial - this.firstCutSerial);
    this.credit = this.nextCredit;
    this.nextCredit *= CREDIT.growth;
    this.fruitlessCuts = this.excess = 0;
    return true;
  }
}
