// Tells errors that load causes from errors that come at any load. The first kind stops when the load is cut; cutting
// for the second kind would end at a standstill. So each cut in a row is deeper than the last and, if errors come no
// more rarely far below the first level, their share is tolerated. Errors beyond it are summed as in a CUSUM chart:
//
//     excess = max(0, excess - tolerated share * calls since the last error) + 1
//
// An error is put down to chance while the excess is within a small bunch. A cut lowers the level, which is the number
// of calls in flight, and a serial is a call's place in the order of sending.

/** Cuts have not helped once errors have come at this many new lows, and under this share of the first level. */
const FRUITLESS = { lows: 4, share: 0.25 };
/** A pace also falls when others share the limit, so it has to fall further. */
const FRUITLESS_PACE_SHARE = 0.08;
/** The cuts have found a real limit after this many at no new low, or this many times the usual calls between two. */
const SETTLED = { cuts: 3, gaps: 5 };
/** A level is a new low if it is a whole slot lower, or lower by this share. */
const NEW_LOW = 0.1;
/** Each new low after the first makes the next cut leave this share of what the last one would. */
const DEEPER = 0.85;
/** A share measured over a few cuts is rough, so a multiple of it is tolerated, until this many errors have passed. */
const TOLERATED = { multiple: 2.5, bunch: 8, errors: 5000 };

export class Chance {
  /** The cuts in a row that went lower and lower. */
  private descent = descentFrom(0, 0);
  private measuredShare = 0;
  private errorsLeft = 0;
  private excess = 0;
  private lastSerial = 0;

  /** Whether cuts have been shown not to help, so that a measured share of errors is tolerated. */
  get isProven(): boolean {
    return this.errorsLeft > 0;
  }

  /** What the next cut should leave, as a share of what a first cut would. */
  get depth(): number {
    return this.descent.cutsSinceLow ? 1 : DEEPER ** Math.max(0, this.descent.lows - 1);
  }

  /** Counts an error, and says whether chance explains it. Until more is proven, `assumed` is what is tolerated. */
  absorb(serial: number, assumed: { share: number; bunch: number }): boolean {
    const measured = Math.min(TOLERATED.multiple * this.measuredShare, (1 + this.measuredShare) / 2);
    const { share, bunch } = this.isProven ? { share: Math.max(assumed.share, measured), ...TOLERATED } : assumed;
    this.excess = Math.min(bunch, Math.max(0, this.excess - share * Math.max(0, serial - this.lastSerial))) + 1;
    this.lastSerial = Math.max(serial, this.lastSerial);
    this.errorsLeft = this.excess <= bunch ? this.errorsLeft - 1 : 0;
    this.descent.errors++;
    return this.excess <= bunch;
  }

  /** Counts a cut for an error at `level`. Returns true if the cuts have not helped, and should be undone. */
  cut(serial: number, level: number, isPaced = false): boolean {
    const { descent } = this;
    const usualGap = (descent.lastSerial - descent.firstSerial) / descent.cuts + 1;
    const isSettled = descent.cutsSinceLow >= SETTLED.cuts || serial - descent.lastSerial > SETTLED.gaps * usualGap;
    if (isSettled || level > descent.firstLevel) {
      this.descent = descentFrom(serial, level);
      return false;
    }
    descent.lastSerial = serial;
    descent.cuts++;
    descent.cutsSinceLow++;
    if (level > descent.lowestLevel - Math.min(1, NEW_LOW * descent.lowestLevel)) return false;
    descent.lowestLevel = level;
    descent.cutsSinceLow = 0;
    const share = isPaced ? FRUITLESS_PACE_SHARE : FRUITLESS.share;
    if (++descent.lows < FRUITLESS.lows || level > share * descent.firstLevel) return false;
    this.measuredShare = Math.min(1, descent.errors / (serial - descent.firstSerial));
    this.errorsLeft = TOLERATED.errors;
    this.excess = 0;
    this.descent = descentFrom(0, 0);
    return true;
  }
}

function descentFrom(serial: number, level: number) {
  const counts = { errors: 0, cuts: 0, lows: 0, cutsSinceLow: 0 };
  return { firstSerial: serial, lastSerial: serial, firstLevel: level, lowestLevel: level, ...counts };
}
