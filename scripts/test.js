const { isInstalled } = require("./dependencies");
const { prepare } = require("./prepare");

const given = process.argv.slice(2);
const named = given.filter((word) => /(^|\/)test\//.test(word));
// Unit tests run from the source.
const needsNoBuild = named.length > 0 && named.every((word) => word.includes("test/unit")) && isInstalled();

void Promise.resolve(needsNoBuild || prepare()).then(() => {
  process.env.NODE_ENV = "test";
  // Jest's workers inherit these. Each test file loads our modules anew, and collects less with more room.
  process.execArgv.push("--min-semi-space-size=32", "--max-semi-space-size=64");
  return require("jest").run(named.length > 0 ? given : ["test/unit/", "test/integration/", ...given]);
});
