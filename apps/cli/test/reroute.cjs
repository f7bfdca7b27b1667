// Preloaded into the command, this sends every connection to the test's own server, whose port is in REROUTE_PORT.
// A stored journal can then name a fixed URL.
const { Socket } = require("node:net");

const { connect } = Socket.prototype;
const port = Number(process.env.REROUTE_PORT);
if (!port) throw new Error("REROUTE_PORT is not set");
Socket.prototype.connect = function () {
  return connect.call(this, { host: "127.0.0.1", port });
};
