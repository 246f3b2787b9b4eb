const { prepare } = require("./prepare");

void prepare().then(() => {
  process.env.NODE_ENV = "test";
  // Jest's workers inherit these. Each test file loads every module anew, and collects less with more room.
  process.execArgv.push("--min-semi-space-size=32", "--max-semi-space-size=64");
  const given = process.argv.slice(2);
  const namesFiles = given.some((word) => word.startsWith("test/"));
  return require("jest").run(namesFiles ? given : ["test/unit/", "test/integration/", ...given]);
});
