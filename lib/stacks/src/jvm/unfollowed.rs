//! The common frameworks of this stack that its linker does not follow.

use forge_records::Adapter;

use crate::unfollowed::Unfollowed;

pub const ALL: &[Unfollowed] = &[
    Unfollowed {
        adapter: Adapter::Java,
        missing: "routes",
        frameworks: &[
            ("Spring Data REST", "org.springframework.boot:spring-boot-starter-data-rest"),
            ("Vert.x Web", "io.vertx:vertx-web"),
            ("Javalin", "io.javalin:javalin"),
            ("Spark", "com.sparkjava:spark-core"),
            ("Struts", "org.apache.struts:*"),
            ("Play", "org.playframework:*"),
            ("Ktor", "io.ktor:*"),
            ("Vaadin", "com.vaadin:*"),
            ("Camel", "org.apache.camel*"),
        ],
    },
    Unfollowed {
        adapter: Adapter::Java,
        missing: "requests",
        frameworks: &[
            ("Spring for GraphQL", "org.springframework.boot:spring-boot-starter-graphql"),
            ("DGS", "com.netflix.graphql.dgs:*"),
            ("gRPC", "io.grpc:*"),
            ("Dubbo", "org.apache.dubbo:*"),
            ("Retrofit", "com.squareup.retrofit2:*"),
        ],
    },
    Unfollowed {
        adapter: Adapter::Java,
        missing: "messages",
        frameworks: &[
            ("Spring Cloud Stream", "org.springframework.cloud:spring-cloud-stream*"),
            ("Spring's WebSocket support", "org.springframework.boot:spring-boot-starter-websocket"),
            ("RocketMQ", "org.apache.rocketmq:*"),
            ("Pulsar", "org.apache.pulsar:*"),
            ("Axon", "org.axonframework*"),
            ("Quarkus Messaging", "io.quarkus:quarkus-messaging*"),
            ("Micronaut Kafka", "io.micronaut.kafka:*"),
        ],
    },
];
