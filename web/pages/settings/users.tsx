import { Badge, Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { User } from "../../../domain/contracts/users";
import { Listing } from "../../components/listing";
import { useMe } from "../../lib/api";
import { Keys } from "./keys";
import { Row, Section } from "./parts";
import { AddUser, EditUser, LIMITS } from "./user-form";

export function Users(): ReactNode {
  const me = useMe().data;
  if (!me) return null;
  if (me.role === "admin") return <Everyone me={me} />;
  return (
    <Section title="Account" about="Your time zone and API keys. An admin sets your limits.">
      <UserRow user={me} me={me} />
    </Section>
  );
}

function Everyone({ me }: { me: User }): ReactNode {
  const [isAdding, setAdding] = useState(false);
  return (
    <Section
      title="Users"
      about="Each signs in with an API key, and sees only their own tasks."
      add={{ label: "Add user", onClick: () => setAdding(true) }}
    >
      <Listing<User> path="/users" empty="No users.">
        {(user) => <UserRow key={user.id} user={user} me={me} />}
      </Listing>
      {isAdding && <AddUser onClose={() => setAdding(false)} />}
    </Section>
  );
}

function UserRow({ user, me }: { user: User; me: User }): ReactNode {
  const [open, setOpen] = useState<"form" | "keys">();
  const close = (): void => setOpen(undefined);
  const limits = Object.entries(LIMITS).flatMap(([name, label]) =>
    name in user.limits ? [`${label}: ${user.limits[name]}`] : [],
  );
  return (
    <Row
      name={user.name}
      badges={
        <>
          <Badge variant="default">{user.role}</Badge>
          {user.id === me.id && <Badge variant="light">you</Badge>}
        </>
      }
      detail={[user.timeZone, ...(limits.length > 0 ? limits : ["the server's limits"])].join(" · ")}
      actions={
        <Button variant="default" size="xs" onClick={() => setOpen("keys")}>
          Keys
        </Button>
      }
      onEdit={() => setOpen("form")}
    >
      {open === "form" && <EditUser user={user} me={me} onClose={close} />}
      {open === "keys" && <Keys user={user} onClose={close} />}
    </Row>
  );
}
