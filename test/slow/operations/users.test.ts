import { findUserByKey } from "../../../db/queries/users";
import { addKey, addUser } from "../../../server/operations/administer";
import { withDatabase } from "../../../server/with-database";
import { createDatabase } from "../../support/database";
import { closing, migrateAsOlder, newPlace, optionsIn } from "../../support/operations";

test("two commands at once on a new home each print a key that works, alone on stdout", async () => {
  const place = newPlace();
  const results = await Promise.all([
    place.butler(["users", "add", "ada", "--admin"]).exited,
    place.butler(["users", "key", "local"]).exited,
  ]);
  expect(results).toMatchObject(Array(2).fill({ code: 0, stdout: expect.stringMatching(/^\S+\n$/) }));
  const users = await withDatabase(optionsIn(place), ({ db }) =>
    Promise.all(results.map(({ stdout }) => findUserByKey(db, stdout.trim()))),
  );
  expect(users).toMatchObject([{ name: "ada", role: "admin" }, { name: "local" }]);
});

test("an older shared schema waits for butler migrate; a bad, taken or unknown name is refused", async () => {
  const { db, url } = closing(await createDatabase({ empty: true }));
  const place = newPlace({}, { DATABASE_URL: url });
  const options = optionsIn(place, { DATABASE_URL: url });
  const last = await migrateAsOlder(db, place);
  await expect(addUser(options, "bo", "member")).rejects.toThrow("Run butler migrate first");
  expect(await place.butler(["migrate"]).exited).toEqual({
    code: 0,
    stdout: "",
    stderr: `Applied ${last}.\n`,
  });

  const { stdout } = await place.butler(["users", "add", "bo"]).exited;
  expect(await findUserByKey(db, stdout.trim())).toMatchObject({ name: "bo", role: "member" });
  await expect(addUser(options, "bo", "admin")).rejects.toThrow("already a user named bo");
  await expect(addUser(options, "b o", "admin")).rejects.toThrow("The name must be");
  await expect(addKey(options, "nobody")).rejects.toThrow('no user named "nobody"');
});
