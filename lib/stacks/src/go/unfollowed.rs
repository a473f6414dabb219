//! The frameworks of Go whose routes and requests are not in the map.

use forge_records::Adapter;

use crate::unfollowed::Unfollowed;

pub static FRAMEWORKS: &[Unfollowed] = &[
    Unfollowed {
        adapter: Adapter::Go,
        missing: "routes",
        frameworks: &[
            ("Fiber", "github.com/gofiber/fiber*"),
            ("Beego", "github.com/beego/beego*"),
            ("Iris", "github.com/kataras/iris*"),
            ("Hertz", "github.com/cloudwego/hertz"),
            ("GoFrame", "github.com/gogf/gf*"),
            ("go-zero", "github.com/zeromicro/go-zero"),
            ("Kratos", "github.com/go-kratos/kratos*"),
            ("Huma", "github.com/danielgtaylor/huma*"),
            ("httprouter", "github.com/julienschmidt/httprouter"),
            ("go-restful", "github.com/emicklei/go-restful*"),
            ("gRPC-Gateway", "github.com/grpc-ecosystem/grpc-gateway*"),
        ],
    },
    Unfollowed {
        adapter: Adapter::Go,
        missing: "requests",
        frameworks: &[
            ("gRPC", "google.golang.org/grpc"),
            ("Connect", "connectrpc.com/connect"),
            ("gqlgen", "github.com/99designs/gqlgen"),
            ("Resty", "github.com/go-resty/resty*"),
        ],
    },
];
