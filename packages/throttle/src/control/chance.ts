// Tells errors that load causes from errors that come at any load. Cutting the load for the second kind would end at a
// standstill. Errors beyond a tolerated share of the calls are summed, as in a CUSUM chart:
//
//     excess = max(0, excess - tolerated share * calls since the last error) + 1
//
// An error is put down to chance while the excess stays within a small bunch. The tolerated share is a multiple of the
// usual one, which is learned in two ways: from errors whose excess drained away with no cut, and from a series of
// cuts that did not help. A serial is a call's place in the order of sending.

/** The tolerated share is this multiple of the usual one, but no more than half-way from it to 1. */
const MULTIPLE = 2.5;
const HIGHEST_USUAL_SHARE = 0.5;
/** Each error that is known to be chance widens the bunch by `perError`, up to `most`. */
const BUNCH = { perError: 0.5, most: 8, lessIfExpected: 0.5 };
/** Until the first cut this record is assumed, since the concurrency is doubling and a real limit soon refuses many. */
const PRIOR = { errors: 4, calls: 10 };
/** An error beyond chance leaves this share of the learned errors. */
const KEPT = 0.8;
/**
 * A cut has helped if the load could climb again, for this many `calls`, and that cancels `relief` earlier cuts. After
 * `cuts` that are not cancelled, the errors since the first are taken for chance.
 */
const FRUITLESS = { calls: 14, relief: 2, cuts: 6 };
/** Each such cut makes the next one leave this share of what it would have. */
const DEEPER = 0.93;

export class Chance {
  /** Cuts have been shown not to help, and no error since has been beyond chance. */
  isProven = false;
  /** The errors that are known to be chance, and the calls that they are a share of. */
  private errors = 0;
  private calls = PRIOR.calls;
  private assumedErrors = PRIOR.errors;
  private excess = 0;
  /** The errors that make up the excess. */
  private bunched = 0;
  private lastSerial = 0;
  /** The cuts that have not helped so far, and the errors since the first. */
  private series: { firstSerial: number; lastSerial: number; cuts: number; errors: number } | undefined = undefined;

  /** `least` is the share and the bunch that are tolerated on any server. */
  constructor(private readonly least: { share: number; bunch: number }) {}

  /** What the next cut should leave, as a share of what a first cut would. */
  get depth(): number {
    return DEEPER ** (this.series?.cuts ?? 0);
  }

  /** Counts an error, and says whether chance explains it. `isExpected`: the load is above what is known to be safe. */
  absorb(serial: number, isExpected = false): boolean {
    const calls = Math.max(0, serial - this.lastSerial);
    this.lastSerial += calls;
    this.calls += calls;
    if (this.series) this.series.errors++;
    const errors = this.errors + this.assumedErrors;
    const usual = Math.min(HIGHEST_USUAL_SHARE, errors / this.calls);
    const tolerated = Math.max(this.least.share, Math.min(MULTIPLE * usual, (1 + usual) / 2));
    this.excess = Math.max(0, this.excess - tolerated * calls);
    if (!this.excess) [this.errors, this.bunched] = [this.errors + this.bunched, 0];
    const bunch = this.least.bunch + BUNCH.perError * errors - (isExpected ? BUNCH.lessIfExpected : 0);
    if (this.excess + 1 <= Math.min(BUNCH.most, bunch)) {
      this.excess++;
      this.bunched++;
      return true;
    }
    this.isProven = false;
    this.metLimit();
    return false;
  }

  /** A real limit has been met, here or by another process, so less is put down to chance. */
  metLimit(): void {
    if (this.isProven) return;
    this.errors *= KEPT;
    this.bunched = this.assumedErrors = 0;
  }

  /** Counts a cut, and whether the load had climbed since the last. Returns true if the cuts should be undone. */
  cut(serial: number, hasClimbed: boolean): boolean {
    const { series } = this;
    if (series && hasClimbed && serial - series.lastSerial > FRUITLESS.calls) series.cuts -= FRUITLESS.relief;
    if (!series || series.cuts < 0) {
      this.series = { firstSerial: serial, lastSerial: serial, cuts: 0, errors: 0 };
      return false;
    }
    series.lastSerial = serial;
    if (++series.cuts < FRUITLESS.cuts) return false;
    // Enough errors to allow the widest bunch, at the share that was measured.
    this.errors = Math.max(series.errors, BUNCH.most / BUNCH.perError);
    this.calls = (this.errors * (serial - series.firstSerial)) / series.errors;
    this.excess = 0;
    this.series = undefined;
    this.isProven = true;
    return true;
  }
}
