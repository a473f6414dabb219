//! The common frameworks of this stack that its linker does not follow.

use forge_records::Adapter;

use crate::unfollowed::Unfollowed;

pub const ALL: &[Unfollowed] = &[
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "components and pages",
        frameworks: &[("Svelte", "svelte"), ("Astro", "astro"), ("Ember", "ember-source")],
    },
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "pages and routes",
        frameworks: &[
            ("Remix", "@remix-run/dev"),
            ("React Router's framework mode", "@react-router/dev"),
            ("TanStack Router", "@tanstack/react-router"),
            ("SolidStart", "@solidjs/start"),
            ("Qwik City", "@builder.io/qwik-city"),
            ("Gatsby", "gatsby"),
            ("Expo Router", "expo-router"),
            ("Umi", "@umijs/max"),
        ],
    },
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "routes",
        frameworks: &[
            ("hapi", "@hapi/hapi"),
            ("AdonisJS", "@adonisjs/core"),
            ("Elysia", "elysia"),
            ("Feathers", "@feathersjs/feathers"),
            ("LoopBack", "@loopback/rest"),
            ("Sails", "sails"),
            ("Egg", "egg"),
            ("Midway", "@midwayjs/core"),
            ("Strapi", "@strapi/strapi"),
            ("restify", "restify"),
            ("tsoa", "tsoa"),
            ("routing-controllers", "routing-controllers"),
        ],
    },
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "requests",
        frameworks: &[
            ("GraphQL", "graphql"),
            ("gRPC", "@grpc/grpc-js"),
            ("Connect", "@connectrpc/connect"),
            ("oRPC", "@orpc/*"),
            ("ts-rest", "@ts-rest/core"),
        ],
    },
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "messages",
        frameworks: &[
            ("Socket.IO", "socket.io*"),
            ("KafkaJS", "kafkajs"),
            ("amqplib", "amqplib"),
            ("BullMQ", "bullmq"),
            ("Bull", "bull"),
            ("Nest's microservice layer", "@nestjs/microservices"),
            ("Nest's CQRS module", "@nestjs/cqrs"),
        ],
    },
    Unfollowed {
        adapter: Adapter::TypeScript,
        missing: "actions",
        frameworks: &[("Redux-Saga", "redux-saga"), ("NgRx", "@ngrx/effects")],
    },
];
