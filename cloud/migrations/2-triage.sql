create table feeds (
    circle text primary key,
    epoch text not null,
    last bigint not null default 0,
    expired bigint not null default 0
);

create table posts (
    circle text not null references feeds,
    number bigint not null,
    key bytea not null,
    author text not null references users on delete cascade,
    received bigint not null,
    content bytea not null,
    primary key (circle, number),
    unique (circle, key)
);
create index on posts (author);
create index on posts (received);
