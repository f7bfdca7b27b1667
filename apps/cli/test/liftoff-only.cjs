// Optimising undici's WebAssembly parser takes a third of a short run's CPU time, and changes no behaviour. The flag that
// turns it off is set at the first connection, because after any V8 flag Node has to compile its own modules afresh.
require("node:diagnostics_channel").subscribe("undici:client:beforeConnect", () => {
  require("node:v8").setFlagsFromString("--liftoff-only");
});
