import { describe } from "vitest";
import { describeIn } from "../test/browsers.js";
import { packagesSuite } from "../test/packages-suite.js";
import { pageSuite } from "../test/page-suite.js";

describeIn("Firefox", (browser) => {
  describe("the page", () => pageSuite(browser));
  describe("the packages", () => packagesSuite(browser, "Firefox"));
});
