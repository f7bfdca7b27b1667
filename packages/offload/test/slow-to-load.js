// It finishes loading when the test says so.
import { hold } from "./tasks.js";

await hold(JSON.parse(process.env.DOGGED_HOLD), {});

export { echo } from "./tasks.js";
