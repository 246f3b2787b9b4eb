const { prepare } = require("./prepare");
const { inProject } = require("./project");

void prepare().then(() => {
  const args = process.argv.slice(2);
  const config = inProject("test", "live", "jest.config.js");
  process.env.NODE_ENV = "test";
  if (args.includes("--quick")) process.env.LIVE_QUICK = "1";
  return require("jest").run(["--config", config, ...args.filter((arg) => arg !== "--quick")]);
});
