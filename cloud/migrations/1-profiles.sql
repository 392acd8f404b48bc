create table users (
    id text primary key,
    name text collate "C" not null unique,
    team text not null,
    events bigint not null
);
create index on users (team);

create table tokens (
    hash text primary key,
    user_id text not null references users on delete cascade,
    created bigint not null
);
create index on tokens (user_id);

create table heads (
    user_id text not null references users on delete cascade,
    device text not null,
    length bigint not null,
    hash bytea not null,
    primary key (user_id, device)
);

create table blocks (
    user_id text not null references users on delete cascade,
    device text not null,
    length bigint not null,
    hash bytea not null,
    events bytea not null,
    primary key (user_id, device, length)
);

create table documents (
    name text collate "C" primary key,
    content bytea not null
);
