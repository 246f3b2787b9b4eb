// A process for tests to kill. It loads the source, so that it needs no build.
const { transformFileSync } = require("@swc/core");
const pino = require("pino");

require.extensions[".ts"] = (module, file) => {
  const options = { jsc: { target: "es2022" }, module: { type: "commonjs" } };
  module._compile(transformFileSync(file, options).code, file);
};

async function main([home, ...services]) {
  const options = { home, log: pino({ level: "silent" }), say() {}, searchAttributes: [] };
  const lock = await require("../../embedded/home-lock").lockHome(home);
  await lock.announce({ url: "http://127.0.0.1:4321" });
  const [postgres, temporal] = await Promise.all([
    services.includes("postgres") && require("../../embedded/postgres").startPostgres(options),
    services.includes("temporal") && require("../../embedded/temporal").startTemporal(options),
  ]);
  const describe = (server) => server && { ...server, pid: server.pid() };
  console.log(JSON.stringify({ postgres: describe(postgres), temporal: describe(temporal) }));
  setInterval(() => {}, 1000);
}

main(process.argv.slice(2)).catch((error) => console.log(JSON.stringify({ error: error.code })));
