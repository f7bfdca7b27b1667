import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { describeIn, openHideableTab } from "../test/browsers.js";
import { packagesSuite } from "../test/packages-suite.js";
import { pageSuite } from "../test/page-suite.js";
import { startChat } from "../test/servers.js";
import { eventually } from "../test/tab.js";

describeIn("Chromium", (browser) => {
  describe("the page", () => pageSuite(browser));
  describe("the packages", () => packagesSuite(browser, "Chromium"));

  test("a tab behind another stops polling, and resumes when it is shown", async () => {
    const { url, counts } = await startChat();
    const tab = await openHideableTab(url);
    await eventually(() => counts.GET).toBeGreaterThan(0);
    await tab.hide();
    // A visible tab polls every 3 s, so it never passes this.
    await eventually(async () => counts.GET === (await sleep(4000).then(() => counts.GET))).toBe(true);
    const whileHidden = counts.GET;
    await tab.show();
    await eventually(() => counts.GET).toBeGreaterThan(whileHidden);
  });
});
