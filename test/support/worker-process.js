// A real worker process that dies as if by `kill -9` at the fault point in its argument.
const { isRoot } = require("../../dist/domain/contracts/workflow");
const { loadSettings } = require("../../dist/server/load-settings");
const { createLogger, installTemporalRuntime } = require("../../dist/server/log");
const { startServer } = require("../../dist/server");

const [point, whose] = (process.argv[2] ?? "").split("@");

function reach(reached, agentId) {
  const who = isRoot(agentId) ? "butler" : "child";
  if (reached === point && (whose ?? who) === who) process.kill(process.pid, "SIGKILL");
}

const log = createLogger("warn");
installTemporalRuntime(log);
const options = { settings: loadSettings(process.env), env: process.env, log, say: console.error, reach };
void startServer({ ...options, roles: { api: false, worker: true } }).then((server) => {
  process.on("SIGTERM", () => {
    void server.stop().then(() => process.exit());
    console.log("stopping");
  });
  console.log("ready");
});
