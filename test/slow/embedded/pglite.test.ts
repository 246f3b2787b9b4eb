import fs from "node:fs";
import path from "node:path";
import { startPostgres } from "../../../embedded";
import { createHome } from "../../../embedded/files";
import { startPglite } from "../../../embedded/pglite";
import { awkwardHome, eventually, optionsFor, PROJECT, query, started, testIf } from "../../support/embedded";

const hasPglite = fs.existsSync(path.join(PROJECT, "node_modules/@electric-sql/pglite-socket"));

testIf(hasPglite, "PGlite")("a home made with PGlite survives a kill, and stays with PGlite", async () => {
  const options = optionsFor(createHome(awkwardHome()));
  const first = await started(startPglite(options));
  expect(options.said).toEqual([expect.stringContaining("only for trying Butler out")]);
  await query(first.url, "create table notes as select current_database() as note");

  const pid = first.pid()!;
  process.kill(pid, "SIGKILL");
  await eventually(() => expect([pid, undefined]).not.toContain(first.pid()));
  await eventually(() => query(first.url, "select * from notes"));
  await first.stop();

  const second = await started(startPostgres(options));
  expect(second).toMatchObject({ url: first.url, singleSession: true });
  expect(await query(second.url, "select * from notes")).toEqual([{ note: "butler" }]);
});
