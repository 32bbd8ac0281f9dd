/* Rank five pages, and then rank them for a reader who always starts again from the blog. */
#include <stdio.h>

#include <mopla/mopla.h>

enum { HOME, BLOG, SHOP, CART, TERMS, PAGES };

int main(void)
{
    const char *const names[PAGES] = {"home", "blog", "shop", "cart", "terms"};
    const int32_t from[] = {HOME, HOME, HOME, BLOG, BLOG, SHOP, SHOP, CART};
    const int32_t to[] = {BLOG, SHOP, TERMS, HOME, SHOP, HOME, CART, TERMS};
    const double interest[PAGES] = {[BLOG] = 1};
    double scores[PAGES], personal_scores[PAGES];

    const mopla_edges links = mopla_edges_from_int32(PAGES, sizeof from / sizeof *from, from, to, NULL);
    mopla_pagerank_options personal = MOPLA_PAGERANK_OPTIONS_INIT;
    personal.personalization = interest;
    mopla_context *ctx = NULL;
    mopla_graph *site = NULL;

    const bool failed = mopla_context_create(NULL, &ctx) || mopla_graph_create(ctx, &links, NULL, &site) ||
                        mopla_pagerank(site, NULL, scores, NULL) ||
                        mopla_pagerank(site, &personal, personal_scores, NULL);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    for (int page = 0; page < PAGES && !failed; page++)
        printf("%-5s  %.4f  %.4f\n", names[page], scores[page], personal_scores[page]);

    mopla_graph_destroy(site);
    mopla_context_destroy(ctx);
    return failed;
}
