import fs from "node:fs";
import path from "node:path";
import { needsUpgrade } from "../../../db/migrate";
import { openDatabase } from "../../../db/pool";
import { createHome } from "../../../embedded/files";
import { startPglite } from "../../../embedded/pglite";
import { migrateDatabase } from "../../../server/operations/administer";
import { getPostgresTools } from "../../../server/operations/postgres-tools";
import { restore } from "../../../server/operations/restore";
import { withDatabase } from "../../../server/with-database";
import { testIf } from "../../support/embedded";
import { backupsIn, contents, migrateAsOlder, newPlace, optionsIn } from "../../support/operations";
import { ROOT } from "../../support/process";

test("an embedded database is backed up before it is migrated, and a failed backup stops the start", async () => {
  const place = newPlace({}, { TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS });
  const options = optionsIn(place);
  const folder = path.join(place.home, "backups");
  const [last, before] = await withDatabase(options, async ({ db }) => [
    await migrateAsOlder(db, place),
    await contents(db),
  ]);

  fs.writeFileSync(folder, "in the way");
  expect(await place.butler(["start"]).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not migrated, because the backup before it failed"),
  });

  fs.rmSync(folder);
  fs.mkdirSync(folder);
  const old = [1, 2, 3, 4, 5].map((day) => `before-migration-2020010${day}.dump`);
  for (const name of [...old, "butler-2019.dump"]) fs.writeFileSync(path.join(folder, name), "");
  expect(await migrateDatabase(options)).toEqual([last]);
  expect(await migrateDatabase(options)).toEqual([]);
  expect(backupsIn(place)).toEqual([...old.slice(1), expect.any(String), "butler-2019.dump"]);
  const file = path.join(folder, backupsIn(place)[4]!);
  expect(options.said).toEqual([expect.stringContaining(file)]);
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);

  await restore(options, file, true);
  expect(await withDatabase(options, ({ db }) => contents(db))).toEqual(before);
});

const hasPglite = fs.existsSync(path.join(ROOT, "node_modules/@electric-sql/pglite-socket"));

testIf(hasPglite, "PGlite")(
  "PGlite's folder is copied before a migration, and backup says what to do instead",
  async () => {
    const place = newPlace();
    const options = optionsIn(place);
    const pglite = await startPglite({ ...options, home: createHome(place.home) });
    const db = openDatabase(pglite.url, 1);
    const last = await migrateAsOlder(db, place).finally(() => db.close().then(() => pglite.stop()));

    expect(await migrateDatabase(options)).toEqual([last]);
    fs.rmSync(path.join(place.home, "pglite"), { recursive: true });
    fs.renameSync(path.join(place.home, "backups", backupsIn(place)[0]!), path.join(place.home, "pglite"));
    await withDatabase(options, async (copy) => {
      expect(await needsUpgrade(copy.db)).toBe(true);
      await expect(getPostgresTools(copy, options.say)).rejects.toThrow("a copy of the whole home");
    });
  },
);
