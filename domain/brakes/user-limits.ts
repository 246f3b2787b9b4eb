import type { User } from "../contracts/users";
import type { Settings } from "../settings";
import { someLimits } from "./limits";

/** `base`, then what an admin set for the user. */
export function allowedLimits(base: Settings["limits"], user: Pick<User, "limits">): Settings["limits"] {
  return { ...base, ...someLimits.parse(user.limits) };
}
