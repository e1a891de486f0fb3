-module(chain).
-export([main/0]).

inner(0) -> 0;
inner(Count) -> inner(Count - 1). % in inner

middle() ->
    1 + inner(1 bsl 58). % in middle

outer() ->
    1 + middle(). % in outer

main() ->
    io:format("ready~n"),
    halt(outer()).
