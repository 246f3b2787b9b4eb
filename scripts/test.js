const { prepare } = require("./prepare");

void prepare().then(() => {
  process.env.NODE_ENV = "test";
  return require("jest").run(process.argv.slice(2));
});
