const { runMain } = require("node:module");
const { MAIN } = require("./compile");
const { prepare } = require("./prepare");

void prepare().then(() => {
  // In this process, so that signals reach the CLI with nothing in between.
  process.argv[1] = MAIN;
  runMain(MAIN);
});
