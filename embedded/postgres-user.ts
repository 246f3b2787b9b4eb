import fs from "node:fs";
import path from "node:path";
import { run, type Command } from "./programs";

export type User = Command["user"];

/** Postgres refuses to run as root. Undefined unless Butler is root: any other user runs it as themselves. */
export async function findPostgresUser(dataDir: string): Promise<User> {
  if (process.getuid?.() !== 0) return undefined;
  const owner = fs.statSync(dataDir, { throwIfNoEntry: false });
  if (owner && owner.uid !== 0) return { uid: owner.uid, gid: owner.gid };

  const user = (await findUser("postgres")) ?? (await findUser("nobody"));
  if (!user) throw new Error('as root it needs a user named "postgres" or "nobody" to run as');
  // A home that root has copied or restored belongs to root.
  if (owner) giveTo(user, dataDir);
  return user;
}

export function giveTo(user: User, folder: string): void {
  if (!user) return;
  // The folder itself goes last, so that an interrupted change is repeated at the next start.
  for (const entry of [...fs.readdirSync(folder, { recursive: true, encoding: "utf8" }), "."]) {
    fs.lchownSync(path.join(folder, entry), user.uid, user.gid);
  }
}

async function findUser(name: string): Promise<User> {
  const id = async (flag: string): Promise<number> =>
    Number(await run({ file: "/usr/bin/id", args: [flag, name] }));
  try {
    return { uid: await id("-u"), gid: await id("-g") };
  } catch {
    return undefined;
  }
}
