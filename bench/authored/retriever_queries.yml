# Model-written, every word: invented flows and catalogs, and queries for outside entries.
# A query is given in English, then in Chinese. It was written before any method was scored on it.

# A flow has a request, and steps as [type, label, label]. Its template takes the labels of its
# `language`, in which its tools and tables are described too. A tool is [description, query,
# query], a table is the same followed by its fields, and a field is [query, query].
flows:
  refunds:
    language: en
    request: [Decide whether a shopper gets their money back and tell them, 判断顾客能不能退款并通知对方]
    steps:
    - [start, Shopper describes the problem, 顾客描述问题]
    - [parameter-extractor, Get the order number from the message, 从留言里找出订单号]
    - [http-request, Query the order system, 查询订单系统]
    - [if-else, "Bought within 30 days?", 购买是否在30天内]
    - [code, Work out the amount owed, 算出应退金额]
    - [llm, Word a polite refusal, 写一段委婉的拒绝]
    - [variable-aggregator, Both paths meet here, 两条路径在此汇合]
    - [answer, Let the shopper know, 把结果告诉顾客]
    tools:
      payments/create_refund: [Returns a charge to the card that paid it., give the buyer their money back, 给买家退钱]
      shipping/track_parcel: [Gives the latest scan of a shipment., where is my package, 我的快递到哪了]
    tables:
      orders: [One row for each purchase., what customers have bought, 顾客买过什么, {placed_at: [when it was ordered, 下单时间], total_amount: [how much the order cost, 订单多少钱], ship_addr: [where to deliver, 收货地址]}]
      return_policy: [Rules for sending goods back., can I return opened items, 拆封的商品能退吗, {}]
  hiring:
    language: zh
    request: [Screen a pile of CVs against a job and shortlist people, 按岗位要求筛一批简历并给出入围名单]
    steps:
    - [start, Recruiter uploads the CVs, 招聘专员上传简历]
    - [iteration, Go through every CV, 逐份处理简历]
    - [document-extractor, Open the CV, 读出简历内容]
    - [parameter-extractor, "Pick out name, degree and years worked", 提取姓名、学历和工作年限]
    - [llm, Assess fit for the role, 评估与岗位的匹配度]
    - [list-operator, Keep the best five, 留下最好的五个]
    - [markdown-exporter, Shortlist as a Word file, 把名单做成Word文档]
    - [end, Hand back the shortlist, 输出入围名单]
    tools:
      calendar/create_event: [在日历中新建日程并邀请参会人。, book an interview slot, 约一个面试时间]
      verify/check_degree: [核验学历证书的真伪。, is this diploma genuine, 查一下毕业证是不是真的]
    tables:
      candidates: [应聘者的基本资料。, people who applied, 投过简历的人, {expected_salary: [how much pay they want, 期望薪资], yearsExperience: [how long they have worked, 工作了几年], referrer: [who recommended them, 是谁内推的]}]
      job_openings: [正在招聘的岗位。, which vacancies are unfilled, 还有哪些职位空缺, {}]
  podcast:
    language: en
    request: [Make a short audio show out of today's headlines, 把今天的头条做成一期短播客]
    steps:
    - [google-search, Look up today's headlines, 搜今天的头条]
    - [code, Drop repeated links, 去掉重复的链接]
    - [list-operator, Take the top three stories, 取前三条新闻]
    - [iteration, Per story, 针对每条新闻]
    - [http-request, Get the article page, 获取文章页面]
    - [llm, Write the host's script, 写主持人的口播稿]
    - [tts, Record the voice-over, 生成旁白音频]
    - [text2image, Make episode artwork, 做一张节目封面]
    tools:
      rss/read_feed: [Lists the newest items of an RSS or Atom feed., get new posts from a blog I follow, 获取订阅博客的新文章]
      audio/transcribe: [Turns recorded speech into text., write down what is said in a recording, 把录音转成文字]
    tables:
      episodes: [Shows that have been published., past editions of the podcast, 往期播客节目, {duration_sec: [how long it runs, 节目时长], play_count: [number of listens, 收听次数], guest_name: [who was interviewed, 采访的嘉宾]}]
      subscribers: [People who follow the show., our regular listeners, 订阅节目的听众, {}]
  clinic:
    language: zh
    request: [Point a patient to the right department from their symptoms, 根据症状告诉病人该挂哪个科]
    steps:
    - [start, Patient types their symptoms, 患者输入症状]
    - [question-classifier, "Sort into emergency, routine or admin", 分为急症、普通或事务咨询]
    - [knowledge-retrieval, Consult the clinical guidelines, 查阅诊疗指南]
    - [llm, Recommend a department, 推荐就诊科室]
    - [if-else, Fever above 39, 体温超过39度]
    - [assigner, Note the allergies for later turns, 记下过敏史供后续对话使用]
    - [template-transform, Lay out the appointment slip, 套用挂号单格式]
    - [answer, Send the advice to the patient, 向患者发送建议]
    tools:
      his/book_visit: [为患者预约门诊号源。, make a doctor's appointment, 帮我挂个号]
      pharmacy/check_interaction: [检查两种药物是否相互作用。, can these pills be taken together, 这两种药能一起吃吗]
    tables:
      patients: [患者档案。, records of the people we treat, 病人的个人信息, {dob: [when they were born, 出生日期], blood_type: [their blood group, 血型], next_of_kin: [who to call in an emergency, 紧急联系人]}]
      duty_roster: [医生排班表。, which doctor is on tonight, 今晚哪位大夫值班, {}]
  expenses:
    language: en
    request: [Check my receipts against company limits and total the claim, 对照公司标准审核发票并汇总报销额]
    steps:
    - [list-operator, Only the PDF attachments, 只要PDF附件]
    - [iteration, One receipt at a time, 一张一张处理发票]
    - [document-extractor, Get the receipt's text, 获取发票文本]
    - [parameter-extractor, "Find vendor, date and amount", 识别商家、日期和金额]
    - [code, Add up the amounts, 把金额加总]
    - [if-else, "More than the limit?", 超出限额了吗]
    - [echarts, Spending by category as a pie, 各类支出占比饼图]
    - [tool, Notify the manager on Slack, 用飞书通知主管]
    tools:
      fx/convert_currency: [Converts money at the day's exchange rate., how much is 50 euros in dollars, 50欧元是多少美元]
      ocr/scan_invoice: [Recognises the printed fields in a photo of an invoice., read a snapshot of a receipt, 识别发票照片]
    tables:
      expense_claims: [Reimbursement requests from staff., money that employees want paid back, 员工的报销申请, {approver_id: [who signed it off, 审批人], cost_center: [which budget it is charged to, 费用归属的成本中心], paid_on: [the day it was reimbursed, 打款日期]}]
      per_diem_rates: [Daily allowances by city., how much may I spend a day on a trip, 出差每天补贴多少, {}]
  incidents:
    language: zh
    request: [Work out why a service went down and write the post-mortem, 查明服务宕机的原因并写复盘报告]
    steps:
    - [http-request, Pull logs from the monitoring API, 从监控接口拉日志]
    - [code, Regex out the error lines, 用正则匹配报错行]
    - [question-classifier, "Network, database or application fault", 区分网络、数据库还是应用故障]
    - [knowledge-retrieval, Find similar past incidents in the wiki, 在内部百科里找类似故障]
    - [agent, Let the assistant investigate on its own, 让助手自行排查]
    - [loop, Poll until the service is healthy, 轮询直到服务恢复]
    - [mermaid-converter, Draw the call sequence, 画出调用时序]
    - [llm, Compose the post-mortem, 起草复盘报告]
    tools:
      k8s/restart_pod: [重启集群中的容器实例。, bounce the crashed container, 把挂掉的容器重新拉起来]
      pager/page_oncall: [呼叫当前值班工程师。, wake up whoever is on call, 打电话叫值班的人]
    tables:
      alerts: [监控系统产生的告警。, warnings raised by monitoring, 最近触发的报警, {severity: [how serious it is, 严重程度], ackedBy: [who acknowledged it, 谁确认了告警], host_ip: [address of the machine, 机器的地址]}]
      deployments: [每次上线的版本记录。, what was released yesterday, 昨天发布了什么, {}]
  recipes:
    language: en
    request: [Suggest dinner from what is in my fridge, 用冰箱里现有的东西推荐晚饭]
    steps:
    - [start, List what is in the fridge, 填写冰箱里的食材]
    - [parameter-extractor, Spot ingredients and dislikes, 抽出食材和忌口]
    - [google-search, Browse the web for dishes, 上网找菜谱]
    - [llm, Come up with a menu, 想一份菜单]
    - [code, Scale quantities to the number of guests, 按人数换算用量]
    - [text2image, Picture of the finished dish, 画出成品图]
    - [template-transform, Put the recipe card together, 拼成菜谱卡片]
    - [end, Output the card, 返回卡片]
    tools:
      nutrition/lookup_food: [Gives calories and nutrients for a food., how fattening is an avocado, 牛油果热量高吗]
      grocer/add_to_basket: [Puts a product in the online shopping basket., buy the missing ingredients, 把缺的食材加入购物车]
    tables:
      dishes: [Recipes with their method., things that I could cook, 可以做的菜, {prep_minutes: [time needed to get it ready, 准备要多久], is_vegan: [has no animal products, 是否纯素], servings: [how many people it feeds, 够几个人吃]}]
      pantry: [Food in stock at home., what is left in the cupboard, 家里还剩什么食材, {}]
  contracts:
    language: zh
    request: [Flag risky clauses in an agreement before we sign, 签字前找出协议里有风险的条款]
    steps:
    - [document-extractor, Load the agreement, 载入合同文件]
    - [code, Cut it into clauses, 切分成条款]
    - [iteration, Clause by clause, 逐条审查]
    - [knowledge-retrieval, Fetch our standard wording from the library, 从范本库调出标准条款]
    - [llm, Point out the risks, 指出其中的风险]
    - [if-else, Any serious risk found, 有没有重大风险]
    - [variable-aggregator, Use whichever opinion was produced, 取已生成的那份意见]
    - [markdown-exporter, Produce a PDF of the opinion, 生成PDF版审查意见]
    tools:
      esign/send_envelope: [发起电子签署流程。, get the other side to sign online, 让对方在线签字]
      registry/company_info: [查询企业工商登记信息。, who owns this firm, 这家公司的股东是谁]
    tables:
      agreements: [已签订的合同台账。, deals that we have signed, 我们签过的合同, {expires_on: [when it runs out, 到期日], counterparty: [the other side, 合同相对方], penaltyRate: [the charge for a breach, 违约金比例]}]
      statutes: [法律法规条文。, what the law says, 法条是怎么规定的, {}]
  tutor:
    language: en
    request: [Drill me on foreign vocabulary and keep my score, 陪我背外语单词并记录得分]
    steps:
    - [question-classifier, Tell a new quiz from an answer or small talk, 分辨是要出题、作答还是闲聊]
    - [llm, Invent an example sentence, 造一个例句]
    - [tts, Pronounce the word, 念出这个单词]
    - [if-else, "Correct answer?", 答对了吗]
    - [assigner, Increase the score, 得分加一]
    - [loop, Keep asking until ten are right, 一直问到答对十题]
    - [echarts, Progress over the weeks as a curve, 每周进步曲线]
    - [answer, Show the feedback, 显示反馈]
    tools:
      dictionary/define: [Gives the meanings and origin of a word., what does this term mean, 这个词是什么意思]
      anki/add_card: [Adds a flashcard to a deck., save it for spaced revision, 做成记忆卡片以后复习]
    tables:
      vocabulary: [Words to learn., the word list, 生词表, {part_of_speech: [noun or verb, 词性], next_review: [when to practise it again, 下次复习时间], ipa: [how it is pronounced, 音标]}]
      quiz_attempts: [Each answer that a learner gave., mistakes that I made in tests, 我做错过的题, {}]
  sales:
    language: zh
    request: [Turn last quarter's sales sheet into a slide deck, 把上季度销售表做成汇报幻灯片]
    steps:
    - [start, Provide the spreadsheet and the quarter, 提供表格和季度]
    - [document-extractor, Take in the Excel file, 解析Excel文件]
    - [code, Revenue per region, 按地区汇总营收]
    - [list-operator, Rank regions from high to low, 地区从高到低排列]
    - [echarts, Bars comparing the regions, 各地区对比条形图]
    - [llm, Comment on the trends, 解读变化趋势]
    - [template-transform, Stitch figures and comments together, 把数字和评语拼在一起]
    - [markdown-exporter, Build the deck, 输出演示文稿]
    tools:
      crm/create_lead: [在客户管理系统中新增线索。, record a new prospect, 登记一个潜在客户]
      warehouse/run_sql: [在数据仓库执行SQL查询。, get numbers out of the database, 从数据库里取数]
    tables:
      opportunities: [跟进中的商机。, deals in the pipeline, 正在谈的单子, {win_probability: [chance of closing, 赢单的可能性], owner_id: [the rep in charge, 负责的销售], dealSize: [how much it is worth, 成交金额]}]
      quotas: [各销售的业绩指标。, targets for each rep, 每个人的销售目标, {}]
  property:
    language: en
    request: [Find flats to rent within my budget and compare them, 找预算内的出租房并做比较]
    steps:
    - [parameter-extractor, "Capture budget, area and rooms", 获取预算、区域和户型]
    - [if-else, Budget missing, 预算没填]
    - [answer, Ask the user for a budget, 请用户补充预算]
    - [http-request, Hit the listings endpoint, 请求房源接口]
    - [list-operator, Leave out those that cost too much, 排除太贵的]
    - [google-search, Google the neighbourhood, 百度一下周边情况]
    - [llm, Weigh up pros and cons, 权衡优缺点]
    - [assigner, Save the favourites in the session, 把收藏存入会话]
    tools:
      maps/route_time: [Travel time between two addresses., how long is the commute, 通勤要多久]
      mortgage/monthly_payment: [Works out the instalments of a home loan., what would I pay the bank each month, 房贷月供是多少]
    tables:
      listings: [Homes on the market., flats available now, 在租的房子, {floor_area: [size in square metres, 面积多大], pets_allowed: [may I keep a cat, 能不能养猫], deposit: [money held up front, 押金]}]
      viewings: [Booked visits to homes., when we go to see the flat, 看房安排, {}]
  marketing:
    language: zh
    request: [Create a social post with a picture for a product launch, 为新品上市做一条带图的社媒推文]
    steps:
    - [start, Product name and selling points, 输入产品名和卖点]
    - [google-search, See what is trending, 查查当下热点]
    - [llm, Brainstorm slogans, 构思广告语]
    - [loop, Revise up to three times, 最多修改三轮]
    - [code, Measure the length in characters, 数一下字数]
    - [text2image, Design a banner, 设计宣传横幅]
    - [tool, Publish through the Twitter plugin, 通过微博插件发布]
    - [end, All finished, 流程完毕]
    tools:
      links/shorten: [把长网址变成短链接。, make this URL shorter, 缩短这个链接]
      photo/remove_background: [去除图片背景。, cut the product out of the photo, 给产品图抠图]
    tables:
      campaigns: [营销活动及其效果。, how our promotions performed, 推广活动的成效, {ctr: [share of viewers who clicked, 点击率], ad_spend: [money put into adverts, 广告花费], launchDate: [the day it goes live, 上线日期]}]
      brand_guide: [品牌用语和视觉规范。, which logo colours may I use, 标志可以用什么颜色, {}]
  helpdesk:
    language: en
    request: [Answer staff IT questions and open a ticket when stuck, 回答员工的电脑问题，解决不了就建工单]
    steps:
    - [question-classifier, Work out what the employee wants, 判断员工的诉求类型]
    - [knowledge-retrieval, Search the help articles, 搜索帮助文章]
    - [if-else, Nothing found, 没有查到结果时]
    - [llm, Give step-by-step instructions, 给出分步操作说明]
    - [tool, Raise a Jira ticket, 在Jira里建单]
    - [agent, Autonomous troubleshooter, 自动排障代理]
    - [variable-aggregator, Join the two routes, 合并两路输出]
    - [answer, Write back in the conversation, 在聊天里答复]
    tools:
      directory/reset_password: [Issues a temporary password for an account., I am locked out and cannot log in, 忘记密码登不上了]
      tickets/escalate: [Hands a ticket to second-line support., pass this to a senior engineer, 把工单升级给二线]
    tables:
      assets: [Laptops and other equipment., which computers the company owns, 公司有哪些电脑设备, {serial_no: [the number on the device's label, 设备序列号], warranty_end: [when cover expires, 保修到什么时候], assigned_to: [who is using it, 使用人]}]
      software_licences: [Seats bought for each program., do we have a spare copy of Photoshop, 还有没有多余的软件授权, {}]
  freight:
    language: zh
    request: [Plan tomorrow's deliveries and warn drivers of bad weather, 安排明天的配送并提醒司机注意天气]
    steps:
    - [document-extractor, Import the manifest file, 导入货单文件]
    - [iteration, For all the trucks, 对所有货车依次执行]
    - [http-request, Ask the forecast service over REST, 访问天气预报API]
    - [if-else, "Snow expected?", 会不会下雪]
    - [code, Shortest route algorithm, 最短路径算法]
    - [mermaid-converter, Stops as a flow diagram, 把站点画成流程图]
    - [template-transform, Slot the details into the notice, 把信息填入通知模板]
    - [tts, Spoken briefing for the driver, 给司机的语音提示]
    tools:
      weather/forecast: [查询城市未来几天的天气。, will it rain tomorrow, 明天下雨吗]
      sms/send_text: [向手机号发送短信。, text the driver's phone, 给司机手机发条消息]
    tables:
      vehicles: [车队的车辆信息。, trucks in our fleet, 我们有哪些货车, {plate_no: [its registration number, 车牌号], max_load_kg: [how much it can carry, 最大载重], odometer: [distance driven so far, 行驶里程]}]
      depots: [仓库和网点的位置。, where goods are stored, 货存放在哪里, {}]
  reviews:
    language: en
    request: [Find out what guests complain about in hotel reviews, 看看酒店点评里客人都在抱怨什么]
    steps:
    - [http-request, Scrape the review site, 爬取点评网站]
    - [code, Strip HTML tags, 去除HTML标签]
    - [iteration, Handle the reviews in turn, 循环处理每条评论]
    - [question-classifier, "Label as praise, complaint or question", 标为好评、投诉或提问]
    - [parameter-extractor, Note the room number and stay date, 摘出房号和入住日期]
    - [llm, Boil it down to the main themes, 归纳主要问题]
    - [echarts, Graph the ratings by month, 按月画评分走势]
    - [end, Deliver the findings, 给出最终结论]
    tools:
      text/detect_language: [Tells which language a text is in., is this French or Spanish, 这段话是哪国语言]
      loyalty/grant_points: [Credits reward points to a member., compensate the guest with a bonus, 给客人补偿积分]
    tables:
      bookings: [Room reservations., who is staying this weekend, 这个周末谁入住, {check_out: [the day they leave, 退房日期], nightly_rate: [price for one night, 每晚房价], num_guests: [how many people are staying, 入住人数]}]
      housekeeping: [Cleaning status of each room., has the room been tidied, 房间打扫了没有, {}]
  stories:
    language: zh
    request: [Make an illustrated bedtime tale that is read out to my child, 给孩子做一个带插图、能听的睡前故事]
    steps:
    - [start, Parent picks a hero and a moral, 家长选择主角和寓意]
    - [llm, Make up the tale, 编一个故事]
    - [code, Break into pages, 按页切开]
    - [iteration, On every page, 每一页都做一遍]
    - [text2image, Sketch the scene, 为场景作画]
    - [tts, Turn it into an MP3, 转成MP3]
    - [assigner, Keep the hero's name for next time, 保存主角名字下次用]
    - [markdown-exporter, Printable booklet file, 导出可打印的小册子]
    tools:
      safety/moderate: [检测文本是否含有不良内容。, is this suitable for children, 内容适不适合小孩看]
      music/compose: [生成一段背景音乐。, add a gentle tune, 配一段轻柔的曲子]
    tables:
      books: [馆藏图书目录。, titles in the library, 图书馆里有哪些书, {min_age: [youngest reader it suits, 适读年龄], illustrator: [who drew the pictures, 插画作者], pageCount: [how thick it is, 一共多少页]}]
      borrowings: [读者的借阅记录。, what is overdue, 哪些书逾期没还, {}]
  investing:
    language: en
    request: [Give me a morning briefing on the shares that I hold, 每天早上给我一份持仓股票简报]
    steps:
    - [parameter-extractor, Recognise the ticker symbols, 识别股票代码]
    - [loop, Try the quote again if it fails, 行情获取失败就再试]
    - [google-search, Recent press coverage, 检索近期媒体报道]
    - [knowledge-retrieval, Recall our analysts' stored notes, 召回库里的研报]
    - [code, Percentage gain or loss, 求涨跌幅]
    - [list-operator, Biggest mover only, 只取波动最大的一只]
    - [agent, Research assistant with tools, 会用工具的研究助理]
    - [template-transform, Arrange as a Markdown table, 整理成Markdown表格]
    tools:
      market/get_quote: [The latest price of a listed security., what is this stock trading at, 这只股票现在多少钱]
      mail/send_email: [Sends a message to an email address., drop the report in my inbox, 把报告发到我邮箱]
    tables:
      holdings: [Positions in the portfolio., shares that I own, 我持有的股票, {cost_basis: [what I paid for it, 买入成本], qty: [number of shares, 持股数量], sector: [the industry that it is in, 所属行业]}]
      dividends: [Payouts to shareholders., income from my stocks, 股票分红, {}]
  factory:
    language: zh
    request: [Diagnose a machine fault on the line and order spare parts, 诊断产线设备故障并申请备件]
    steps:
    - [start, Operator reports a fault, 操作工报修]
    - [question-classifier, Mechanical or electrical, 归类为机械或电气问题]
    - [knowledge-retrieval, Check the maintenance handbook, 翻查维修手册]
    - [llm, Reason about the likely cause, 推断可能的原因]
    - [if-else, "Part in stock?", 备件有库存吗]
    - [http-request, Submit the purchase to the ERP API, 向ERP接口提交采购]
    - [variable-aggregator, Converge the outcomes, 归并各分支结果]
    - [mermaid-converter, Fault tree diagram, 生成故障树图]
    tools:
      iot/read_sensor: [读取传感器的当前数值。, how hot is the motor now, 电机现在温度多少]
      labels/print_barcode: [打印条码标签。, make a sticker to scan for the box, 给箱子打一张可以扫的贴纸]
    tables:
      spare_parts: [备件库存。, replacements that we have on the shelf, 仓库里还有哪些配件, {reorder_level: [the point at which to buy more, 补货阈值], supplier_id: [who sells it to us, 供货商], leadTimeDays: [how long delivery takes, 交货周期]}]
      downtime_log: [设备停机记录。, when the line was stopped, 产线什么时候停过, {}]

# Queries for what the Dify and Coze exports hold: a tool by its last name, a template by its file.
tools:
  lambda_yaml_to_json: [convert a YAML config to JSON, 把YAML配置转成JSON]
  jina_reader: [get the content of one web page, 读取一个网页的正文]
  translate: [put this sentence into Japanese, 把这句话译成日语]
  ddgo_search: [look something up on the internet, 在网上搜一下]
  webscraper: [crawl a website, 爬取网站内容]
  download_civitai: [fetch a model checkpoint, 下载模型文件]
  txt2img: [make a picture from a prompt with Stable Diffusion, 用Stable Diffusion按提示词出图]
  image_edit: [enlarge or retouch a photo, 放大或修改照片]
  add_memory: [remember this about the user, 记住用户说的这件事]
  search_memory: [recall what the user said about a topic, 查找和某个话题有关的记忆]
  list_memory: [show everything remembered, 列出全部记忆]
  update_memory: [correct a stored memory, 修改一条记忆]
  delete_memory: [forget this, 忘掉这条记忆]
  get_user_profile: [what we know of this user, 查看用户画像]
  parse-pdf: [get tables and formulas out of a PDF, 解析PDF里的表格和公式]
  ImageToolPro: [draw pictures in several styles, 画不同风格的图]
templates:
  Claude3 Code Translation: [port a program to another programming language, 把程序改写成另一种编程语言]
  Document_chat_template: [answer questions from my documents, 根据我的文档回答问题]
  Form表单聊天Demo: [make people sign in before they chat, 先登录再聊天]
  LanguageConsistencyChecker: [check that three language versions of a page agree, 核对页面的中英日版本是否一致]
  Python Coding Prompt: [an assistant that helps me program in Python, 帮我写Python程序的助手]
  SEO Slug Generator: [make a short URL from an article's headline, 根据文章标题生成网址短名]
  json_translate: [translate the values of a JSON file and keep its shape, 翻译JSON里的值并保持结构]
  llm2o1.cn: [solve a hard problem by thinking in steps, 分步骤思考来解决难题]
  matplotlib: [plot a figure with Python, 用Python画图]
  simple-kimi: [a chatbot that searches the web and reads the pages, 能联网搜索并阅读网页的聊天机器人]
  中译英: [put my Chinese paper into academic English, 把中文论文译成学术英语]
  全书翻译: [translate a whole book in chunks, 分段翻译一整本书]
  宝玉的英译中优化版: [render an English article in fluent Chinese, 把英文文章译成流畅的中文]
  Demo-tod_agent: [plan a trip by asking me questions, 通过问答帮我规划旅游]
  春联生成器: [write couplets for the Lunar New Year, 写一副过年的对联]
  CivitAI: [download a community model and draw with it, 下载社区模型再用它画图]
  Txt2Img: [make a picture from words, 用文字生成图片]
  Upscale: [raise the resolution of a photo, 提高照片分辨率]
  bailian_memory_test_workflow: [try every operation of a memory store, 把记忆库的各项操作测一遍]
  mineru_demo: [parse an uploaded PDF, 解析上传的PDF]

# Queries for the tables of the FinBench and air-routes graphs, and for their fields.
tables:
  Account: [bank accounts, 银行账户]
  AccountRepayLoan: [repayments of debt, 还贷记录]
  AccountTransferAccount: [money sent between accounts, 账户之间的转账]
  AccountWithdrawAccount: [cash withdrawals, 取款记录]
  Company: [firms that bank with us, 企业客户]
  CompanyApplyLoan: [businesses that asked to borrow, 企业的贷款申请]
  CompanyGuaranteeCompany: [firms that stand surety for other firms, 企业之间的担保]
  CompanyInvestCompany: [stakes that one firm holds in another, 公司对公司的投资]
  CompanyOwnAccount: [which accounts belong to a business, 公司名下的账户]
  Loan: [all loans, 全部贷款]
  LoanDepositAccount: [where borrowed money was paid in, 贷款发放到了哪个账户]
  Medium: [the media used to log in, 登录用的媒介]
  MediumSignInAccount: [logins to an account, 账户的登录记录]
  Person: [individual people, 个人客户]
  PersonApplyLoan: [people who applied to borrow, 个人的贷款申请]
  PersonGuaranteePerson: [people who vouch for each other, 个人之间的担保]
  PersonInvestCompany: [individuals who invested in a firm, 个人对公司的投资]
  PersonOwnAccount: [which accounts a person owns, 个人名下的账户]
fields:
  Account.isBlocked: [whether the account is frozen, 账户是否被冻结]
  Account.createTime: [when the account was opened, 开户时间]
  AccountRepayLoan.amount: [how much was repaid, 还款金额]
  AccountTransferAccount.amount: [size of a transfer, 转账金额]
  AccountTransferAccount.toId: [who received the transfer, 转账的收款方]
  AccountWithdrawAccount.createTime: [time of a withdrawal, 取款时间]
  Company.companyName: [what the firm is called, 公司名称]
  CompanyInvestCompany.ratio: [percentage that a company invested, 企业的持股比例]
  Loan.balance: [what is still owed on a loan, 贷款余额]
  Loan.loanAmount: [the sum borrowed, 借款总额]
  Medium.mediumType: [kind of medium, 媒介类型]
  Person.personName: [the person's name, 客户姓名]
  Person.isBlocked: [whether a person is blacklisted, 此人是否被封禁]
  air-routes-latest-nodes.runways: [number of runways, 跑道数量]
  air-routes-latest-nodes.elev: [height above sea level, 海拔]
  air-routes-latest-nodes.city: [the town that it serves, 所在城市]
  air-routes-latest-nodes.lat: [latitude, 纬度]
  air-routes-latest-edges.dist: [distance of a route, 航线距离]
